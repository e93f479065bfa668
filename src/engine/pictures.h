// From a batch of pictures, through a pipeline, to results.
#pragma once

#include <span>
#include <vector>

#include "engine/pipeline.h"
#include "tasks/recipe.h"

namespace assay {

// Both take up to the profile's greatest batch, for a task without state.
std::vector<Result> RunPicturesOnHost(const Recipe& bound, const Pipeline& pipeline,
                                      std::span<const PictureView> pictures, const RunOptions& options);
// Returns nothing unless the back end prepares pictures and reduces outputs itself.
std::optional<std::vector<Result>> RunPicturesOnDevice(const Recipe& bound, const Pipeline& pipeline,
                                                       std::span<const PictureView> pictures,
                                                       const RunOptions& options);

// Returns what is wrong, if the two give different results for generated pictures. They run the same network,
// so they must agree exactly.
std::optional<std::string> CompareDeviceWithHost(const Recipe& bound, const Pipeline& pipeline);

}  // namespace assay
