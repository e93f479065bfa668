// From a row of 8-bit pixels to a network's input, in one pass: colour order, scaling and layout.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace assay {

// Computes (pixel / divide_by - mean) / std exactly, without dividing: it multiplies by the reciprocal, and
// corrects the result once with the remainder.
struct ChannelScaling {
  int source = 0;  // Which byte of the pixel.
  float divide_by = 1;
  float mean = 0;
  float std = 1;
};

struct PixelRow {
  const uint8_t* pixels = nullptr;  // Of three bytes.
  int count = 0;
  float* out = nullptr;
  ptrdiff_t plane_stride = 0;  // 0: the channels are interleaved.
};

// Returns the number of pixels converted, which is 0 if they do not fill a vector. Without a fused
// multiply-add the correction is not exact, so the caller first checks all 256 pixel values.
int NormalizePixels(const std::array<ChannelScaling, 3>& channels, const PixelRow& row);

}  // namespace assay
