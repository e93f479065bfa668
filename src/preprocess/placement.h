// The geometry of fitting a picture into a network's input.
#pragma once

#include <cstdint>

#include "assay/result.h"
#include "preprocess/picture_recipe.h"

namespace assay {

// Along one axis: the picture is resized to `length`, and starts at `offset` in the input.
struct Extent {
  int64_t length = 0;
  int64_t offset = 0;  // Negative for a crop.
};

// With the rounding of Ultralytics for letterbox, of torchvision for center_crop, and of transformers for
// pad.
Transform PlacePicture(Size picture, Size network, const PictureRecipe& input);

// The whole pixels that the picture takes up.
Extent ExtentAcross(const Transform& transform);
Extent ExtentDown(const Transform& transform);

}  // namespace assay
