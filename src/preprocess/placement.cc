#include "preprocess/placement.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace assay {
namespace {

// Halves go to the even neighbour, as with Python's round.
int64_t Scaled(int side, double scale) { return std::max<int64_t>(1, std::llrint(side * scale)); }

// An odd pixel of padding goes after the picture.
double PaddingBefore(int64_t length, int room, Align align) {
  const int64_t before = align == Align::kCenter ? (room - length) / 2 : 0;
  return static_cast<double>(before);
}

double OffsetOfCrop(int64_t length, int room, CropOffset rule) {
  if (length <= room) return PaddingBefore(length, room, Align::kCenter);
  const int64_t margin = length - room;
  const int64_t before =
      rule == CropOffset::kFloor ? margin / 2 : std::llrint(static_cast<double>(margin) / 2);
  return static_cast<double>(-before);
}

void Crop(const PictureRecipe& input, Transform& transform) {
  const int resize_to = input.resize_to;
  const int64_t width = transform.picture_width;
  const int64_t height = transform.picture_height;
  const Size least =
      resize_to > 0 ? Size{resize_to, resize_to} : Size{transform.network_height, transform.network_width};
  // One side gets its length exactly, and the other is truncated.
  const bool by_height = least.height * width >= least.width * height;
  const int64_t new_width = by_height && !input.squash ? least.height * width / height : least.width;
  const int64_t new_height = by_height || input.squash ? least.height : least.width * height / width;
  transform.scale_x = static_cast<double>(new_width) / transform.picture_width;
  transform.scale_y = static_cast<double>(new_height) / transform.picture_height;
  transform.offset_x = OffsetOfCrop(new_width, transform.network_width, input.crop_offset);
  transform.offset_y = OffsetOfCrop(new_height, transform.network_height, input.crop_offset);
}

// Returns the lengths that transformers gives the short and the long side. Its order of operations in double
// decides which way a whole number is truncated.
std::pair<double, double> ByEdges(double short_side, double long_side, const PictureRecipe& input) {
  double wanted = input.shortest_edge;
  if (input.longest_edge > 0 && long_side / short_side * wanted > input.longest_edge)
    wanted = input.longest_edge * short_side / long_side;
  if (std::rint(wanted) == short_side) return {short_side, long_side};
  return {std::rint(wanted), std::floor(wanted * long_side / short_side)};
}

// Resizes by the recipe's edges. Without them, or if the result is too large, it just fits into the input.
void ResizeForPadding(const PictureRecipe& input, Transform& transform) {
  const double width = transform.picture_width;
  const double height = transform.picture_height;
  auto [new_height, new_width] = ByEdges(std::min(height, width), std::max(height, width), input);
  if (width < height) std::swap(new_height, new_width);
  if (input.shortest_edge == 0 || new_height > transform.network_height ||
      new_width > transform.network_width) {
    const double scale = std::min(transform.scale_x, transform.scale_y);
    new_height = std::floor(height * scale);
    new_width = std::floor(width * scale);
  }
  transform.scale_x = std::max(new_width, 1.0) / width;
  transform.scale_y = std::max(new_height, 1.0) / height;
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
    Crop(input, transform);
  } else if (input.fit == Fit::kPad) {
    ResizeForPadding(input, transform);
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
