// Made-up inputs, for timing and for a gate that was given no samples.
//
// They have edges, flat areas and texture, as pictures do. White noise would average out to the same
// features in every sample, and so hide a model that ignores its input.
#pragma once

#include <span>

#include "assay/picture.h"
#include "tasks/recipe.h"

namespace assay {

// The same seed always gives the same picture.
Picture GeneratePicture(int width, int height, uint32_t seed);

// Returns the first of two neighbouring axes that look like a picture's height and width.
std::optional<int> PictureHeightAxis(const Shape& shape);

// Returns tensors of these shapes. An input that the recipe describes goes through it. `recipe` may be null.
NamedTensors GenerateTensors(std::span<const TensorInfo> inputs, const Recipe* recipe, uint32_t seed);

}  // namespace assay
