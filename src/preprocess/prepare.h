// From a picture to a network's input.
#pragma once

#include <memory_resource>
#include <span>

#include "assay/picture.h"
#include "assay/result.h"
#include "base/picture_work.h"
#include "tasks/recipe.h"

namespace assay {

// Writes one row of a batch: ChannelsOf(input) x height x width floats, in the input's layout.
// Resizing equals the named library's 8-bit result bit for bit, and normalisation equals torch's.
// Throws if the view is malformed. Safe to call from several threads. All that it allocates comes
// from `memory`.
Transform PreparePicture(PictureView picture, const PictureRecipe& input, int height, int width,
                         std::span<float> out,
                         std::pmr::memory_resource* memory = std::pmr::get_default_resource());

// The same work, for a device to do. The recipe must be bound, and `transform` is set as it would be
// returned.
PixelTransform DescribePreparation(PictureView picture, const PictureRecipe& input, Transform& transform);

// What the network gets for a pixel level, from 0 to 255, in one of its channels.
float Normalize(int level, const PictureRecipe& input, int channel);

}  // namespace assay
