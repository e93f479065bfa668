// The page that `assay eval --report` writes.
#pragma once

#include "assay/evaluation.h"
#include "eval/scored_data.h"

namespace assay {

// `other` is null unless the evaluation has a comparison.
std::string FormatEvalPage(const Evaluation& evaluation, const EvaluationOptions& options,
                           const ScoredData& own, const ScoredData* other);

}  // namespace assay
