#include "html/shrink.h"

#include <algorithm>

#include "media/pixels.h"

namespace assay {

Picture ShrinkToFit(PictureView picture, int longest_side) {
  Picture large = ToRgb(picture);
  const auto blocks = [](int length, int side) { return (length + side - 1) / side; };
  const int block = blocks(std::max(large.width, large.height), longest_side);
  if (block == 1) return large;
  Picture small = NewRgbPicture(blocks(large.width, block), blocks(large.height, block));
  for (int y = 0; y < small.height; ++y) {
    for (int x = 0; x < small.width; ++x) {
      std::array<int64_t, 3> sums{};
      int64_t count = 0;
      for (int row = y * block; row < std::min((y + 1) * block, large.height); ++row) {
        for (int column = x * block; column < std::min((x + 1) * block, large.width); ++column, ++count) {
          for (int color = 0; color < 3; ++color) sums[color] += PixelAt(large, column, row)[color];
        }
      }
      for (int color = 0; color < 3; ++color)
        PixelAt(small, x, y)[color] = static_cast<uint8_t>(sums[color] / std::max<int64_t>(count, 1));
    }
  }
  return small;
}

}  // namespace assay
