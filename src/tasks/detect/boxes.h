// From a detector's outputs, as finite floats, to boxes.
#pragma once

#include <vector>

#include "assay/result.h"
#include "tasks/recipe.h"

namespace assay {

// As Ultralytics does it: each anchor's best class if it scores above the confidence, greedy
// suppression within each class, then back to the picture and clipped to it.
std::vector<Box> DecodeBoxes(const Recipe& bound, const NamedTensors& outputs, const Transform& transform,
                             const RunOptions& options);

}  // namespace assay
