// The embed task: one output of [batch, length], with any further axes of length 1.
#pragma once

#include "tasks/scoring.h"

namespace assay {

TaskParts EmbedTask();
std::shared_ptr<const TaskScorer> NewEmbedScorer();

// Returns the values scaled to a length of 1. All zeros stay so.
std::vector<float> UnitVector(std::span<const float> values);

}  // namespace assay
