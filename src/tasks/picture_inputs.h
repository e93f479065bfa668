// From pictures to all of a model's inputs: the pixels, and the sizes or masks that go with them.
#pragma once

#include <span>
#include <vector>

#include "tasks/recipe.h"

namespace assay {

// Throws unless the tensor has the shape that a picture's size, or its mask, needs.
void CheckPictureFeed(Feed feed, const TensorInfo& tensor);

// For a task without state. Returns a row of each input for each picture, and sets their transforms.
NamedTensors PrepareInputs(const Recipe& bound, std::span<const TensorInfo> inputs,
                           std::span<const PictureView> pictures, std::vector<Transform>& transforms);

}  // namespace assay
