// Telling by their values whether a detector's outputs are the head that the recipe names. Shapes
// cannot: YOLOX has YOLOv5's, and a one-class YOLOv5 has the six fields of an end-to-end head.
#pragma once

#include <optional>
#include <string>

#include "tasks/detect/heads.h"
#include "tasks/recipe.h"

namespace assay {

// `outputs` are finite floats, of any number of samples.
std::optional<std::string> CheckDetectorValues(const Recipe& bound, const NamedTensors& outputs);

// What is wrong with an end-to-end head's class field, if anything.
std::optional<std::string> CheckClassIndices(const Recipe& bound, const HeadOutputs& head);

}  // namespace assay
