#include "preprocess/placement.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// Halves go to the even neighbour, as with Python's round.
int64_t Scaled(int side, double scale) { return std::max<int64_t>(1, std::llrint(side * scale)); }

// An odd pixel of padding goes after the picture.
double PaddingBefore(int64_t length, int room, Align align) {
  const int64_t before = align == Align::kCenter ? (room - length) / 2 : 0;
  return static_cast<double>(before);
}

double CropOffset(int64_t length, int room) {
  if (length <= room) return PaddingBefore(length, room, Align::kCenter);
  return static_cast<double>(-std::llrint(static_cast<double>(length - room) / 2));
}

void Crop(int resize_to, Transform& transform) {
  const int64_t width = transform.picture_width;
  const int64_t height = transform.picture_height;
  const Size least =
      resize_to > 0 ? Size{resize_to, resize_to} : Size{transform.network_height, transform.network_width};
  // One side gets its length exactly, and the other is truncated.
  const bool by_height = least.height * width >= least.width * height;
  const int64_t new_width = by_height ? least.height * width / height : least.width;
  const int64_t new_height = by_height ? least.height : least.width * height / width;
  transform.scale_x = static_cast<double>(new_width) / transform.picture_width;
  transform.scale_y = static_cast<double>(new_height) / transform.picture_height;
  transform.offset_x = CropOffset(new_width, transform.network_width);
  transform.offset_y = CropOffset(new_height, transform.network_height);
}

}  // namespace

Transform PlacePicture(Size picture, Size network, const PictureRecipe& input) {
  Transform transform = {.picture_width = picture.width,
                         .picture_height = picture.height,
                         .network_width = network.width,
                         .network_height = network.height,
                         .scale_x = static_cast<double>(network.width) / picture.width,
                         .scale_y = static_cast<double>(network.height) / picture.height};
  if (input.fit == Fit::kCenterCrop) {
    Crop(input.resize_to, transform);
  } else if (input.fit != Fit::kStretch) {
    // The scale is kept as it was before the sides were rounded: Ultralytics maps boxes back by it.
    transform.scale_x = std::min(transform.scale_x, transform.scale_y);
    if (input.fit == Fit::kLetterbox) transform.scale_y = transform.scale_x;
    transform.offset_x = PaddingBefore(ExtentAcross(transform).length, network.width, input.align);
    transform.offset_y = PaddingBefore(ExtentDown(transform).length, network.height, input.align);
  }
  return transform;
}

Extent ExtentAcross(const Transform& transform) {
  return {.length = Scaled(transform.picture_width, transform.scale_x),
          .offset = std::llrint(transform.offset_x)};
}

Extent ExtentDown(const Transform& transform) {
  return {.length = Scaled(transform.picture_height, transform.scale_y),
          .offset = std::llrint(transform.offset_y)};
}

}  // namespace assay
