// Pictures as a batch of the input that a recipe describes.
#pragma once

#include <span>
#include <vector>

#include "engine/pipeline.h"
#include "tasks/recipe.h"

namespace assay {

// These two take up to the profile's greatest batch, for a recipe that is no policy.
std::vector<Result> RunPicturesOnHost(const Manifest& manifest, const Recipe& bound, const Pipeline& pipeline,
                                      std::span<const PictureView> pictures, const RunOptions& options);
// Empty unless the back end prepares pictures and reduces outputs itself.
std::optional<std::vector<Result>> RunPicturesOnDevice(const Manifest& manifest, const Recipe& bound,
                                                       const Pipeline& pipeline,
                                                       std::span<const PictureView> pictures,
                                                       const RunOptions& options);

// What is wrong, if those two differ on made-up pictures. They run the same network, so they must agree
// exactly.
std::optional<std::string> CompareDeviceWithHost(const Manifest& manifest, const Recipe& bound,
                                                 const Pipeline& pipeline);

// An input that stacks frames takes that many pictures for each sample.
Tensor PrepareInput(const TensorInfo& input, const PictureRecipe& recipe, std::span<const PictureView> pictures,
                    std::vector<Transform>& transforms);

}  // namespace assay
