// The instances task: a detector whose rows end in coefficients, and a second output of prototype masks,
// [batch, coefficients, height, width]. An object's logits are the prototypes, weighted by its coefficients.
#pragma once

#include "tasks/detect/detect.h"
#include "tasks/grid.h"

namespace assay {

TaskParts InstancesTask();
std::shared_ptr<const TaskScorer> NewInstancesScorer();

const std::string& PrototypesName(const Recipe& bound);

// Resizes the object's logits bilinearly to the picture, and keeps the positive ones within its box. Neither
// time nor memory grows with the picture's area.
InstanceMask DecodeInstanceMask(std::span<const float> prototypes, const ScoreGrid& grid,
                                const Detection& detection, const Transform& transform);

// Tints each object, and outlines it.
void DrawInstanceMasks(std::span<const Box> boxes, Picture& picture);

}  // namespace assay
