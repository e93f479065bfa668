// From a picture to a network's input.
#pragma once

#include <memory_resource>
#include <span>
#include <vector>

#include "assay/picture.h"
#include "assay/result.h"
#include "base/picture_work.h"
#include "preprocess/picture_recipe.h"

namespace assay {

// Writes one row of a batch: ChannelsOf(input) x height x width floats, in the input's layout.
// Resizing equals the named library's 8-bit result bit for bit, and normalisation equals torch's.
// Throws if the view is malformed. Safe to call from several threads. All that it allocates comes
// from `memory`.
Transform PreparePicture(PictureView picture, const PictureRecipe& input, int height, int width,
                         std::span<float> out,
                         std::pmr::memory_resource* memory = std::pmr::get_default_resource());

// Returns a whole batch of `input`, and appends each picture's transform to `transforms`. An input that
// stacks frames takes that many pictures for each sample.
Tensor PrepareInput(const TensorInfo& input, const PictureRecipe& recipe,
                    std::span<const PictureView> pictures, std::vector<Transform>* transforms = nullptr);

// Describes PreparePicture's work for a device to do, and sets `transform`. The recipe must have its size.
PixelTransform DescribePreparation(PictureView picture, const PictureRecipe& input, Transform& transform);

// Returns the network's input value for a pixel value from 0 to 255, in one of its channels.
float Normalize(int level, const PictureRecipe& input, int channel);

}  // namespace assay
