// The classify task: one output of [batch, classes], with any further axes of length 1.
#pragma once

#include "tasks/scoring.h"

namespace assay {

TaskParts ClassifyTask();
std::shared_ptr<const TaskScorer> NewClassifyScorer();

}  // namespace assay
