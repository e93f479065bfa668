// The segment task: one output with a score for each class at each place, which covers the whole input at any
// resolution. An output of [batch, height, width] has one channel.
#pragma once

#include "tasks/scoring.h"

namespace assay {

TaskParts SegmentTask();
std::shared_ptr<const TaskScorer> NewSegmentScorer();

}  // namespace assay
