#include "media/pixels.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"

namespace assay {

void RequirePictureSize(int64_t width, int64_t height) {
  if (width < 1 || height < 1)
    ThrowInvalid("the picture is {} by {} pixels, so it is empty: copy or save it again", width, height);
  if (width > kMostPixels / height) {
    ThrowUnsupported(
        "the picture is {} by {} pixels, which is over the limit of {} million: scale it down, or cut it "
        "into tiles",
        width, height, kMostPixels / 1'000'000);
  }
}

void ValidateView(PictureView picture) {
  RequirePictureSize(picture.width, picture.height);
  if (picture.data == nullptr) ThrowInvalid("the picture has a size, but no pixels: set its data");
  const ptrdiff_t row_bytes = ptrdiff_t{picture.width} * ChannelCount(picture.format);
  if (std::abs(picture.row_stride) < row_bytes) {
    ThrowInvalid("the picture's row_stride is {} bytes, but a row of {} pixels takes {}", picture.row_stride,
                 picture.width, row_bytes);
  }
}

Picture NewRgbPicture(int64_t width, int64_t height) {
  RequirePictureSize(width, height);
  return {.width = static_cast<int>(width),
          .height = static_cast<int>(height),
          .pixels = std::vector<uint8_t>(width * height * 3)};
}

Picture ToRgb(PictureView picture) {
  ValidateView(picture);
  Picture rgb = NewRgbPicture(picture.width, picture.height);
  const int channels = ChannelCount(picture.format);
  const std::array<int, 3> offsets = RgbOffsets(picture.format);
  for (int y = 0; y < picture.height; ++y) {
    const uint8_t* from = picture.data + y * picture.row_stride;
    uint8_t* to = PixelAt(rgb, 0, y);
    if (picture.format == PixelFormat::kRgb) {
      std::copy_n(from, picture.width * 3, to);
      continue;
    }
    for (int x = 0; x < picture.width; ++x, from += channels) {
      for (const int offset : offsets) *to++ = from[offset];
    }
  }
  return rgb;
}

}  // namespace assay
