// Pictures as a batch of the input that a recipe describes.
#pragma once

#include <span>
#include <vector>

#include "engine/manifest.h"
#include "tasks/recipe.h"

namespace assay {

struct PreparedPictures {
  NamedTensors inputs;
  std::vector<Transform> transforms;
};

// Throws unless a picture is all that the model needs.
PreparedPictures PreparePictures(const Manifest& manifest, const Recipe& bound,
                                 std::span<const PictureView> pictures);

// The same for any one input. One that stacks frames takes that many pictures for each sample.
Tensor PrepareInput(const TensorInfo& input, const InputRecipe& recipe, std::span<const PictureView> pictures,
                    std::vector<Transform>& transforms);

}  // namespace assay
