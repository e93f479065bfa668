// From a segmenter's scores to a mask at the picture's size.
#pragma once

#include <optional>
#include <string>

#include "assay/result.h"
#include "base/picture_work.h"
#include "tasks/recipe.h"

namespace assay {

// The recipe's input must have its size.
void CheckSegmenterShape(const Recipe& recipe, const TensorInfo& output);

// Cuts the padding away, resizes the scores bilinearly to the picture's size, and only then picks
// each pixel's class. Pixels that a crop kept from the network are class 0. `scores` are finite
// floats. `threshold`, if set, replaces the recipe's.
Mask DecodeMask(const Recipe& bound, const Tensor& scores, const Transform& transform,
                std::optional<float> threshold);

// Describes DecodeMask's work for a device to do, on scores of that shape.
MaskChoice DescribeMask(const Recipe& bound, const Shape& shape, const Transform& transform,
                        std::optional<float> threshold);

std::optional<std::string> CheckSegmenterValues(const Recipe& bound, const Tensor& scores);

}  // namespace assay
