// Checking, allocating and converting pixels.
#pragma once

#include <array>
#include <cstdint>

#include "assay/picture.h"
#include "base/limits.h"

namespace assay {

// Throws if the view has no pixels, too many, or rows that overlap. A negative stride is fine.
void ValidateView(PictureView picture);

// Throws unless a picture of this size has from 1 to kMostPixels pixels.
void RequirePictureSize(int64_t width, int64_t height);

// Returns a black picture. Checks the size first, since it may come from a damaged file.
Picture NewRgbPicture(int64_t width, int64_t height);

// Where red, green and blue are in a pixel.
constexpr std::array<int, 3> RgbOffsets(PixelFormat format) {
  if (format == PixelFormat::kGray) return {0, 0, 0};
  if (format == PixelFormat::kBgr || format == PixelFormat::kBgra) return {2, 1, 0};
  return {0, 1, 2};
}

Picture ToRgb(PictureView picture);

using Rgb = std::array<uint8_t, 3>;

inline uint8_t* PixelAt(Picture& picture, int64_t x, int64_t y) {
  return picture.pixels.data() + (y * picture.width + x) * ChannelCount(picture.format);
}

}  // namespace assay
