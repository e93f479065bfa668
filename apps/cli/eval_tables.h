// What `assay eval` prints for people.
#pragma once

#include "assay/evaluation.h"

namespace assay::cli {

void PrintEvaluation(const Evaluation& evaluation, const EvaluationOptions& options);

}  // namespace assay::cli
