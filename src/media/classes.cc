#include "media/canvas.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace assay {

// Steps of the golden ratio round the colour wheel always land in its widest gap.
Rgb ColorOfClass(int index) {
  const double hue = 0.75 + index * (std::numbers::phi - 1);
  const double brightest = index % 3 == 2 ? 205 : 255;
  constexpr double kDarkest = 30;
  Rgb color;
  for (int channel = 0; channel < 3; ++channel) {
    const double distance = std::abs(std::remainder(hue - channel / 3.0, 1.0));
    color[channel] =
        static_cast<uint8_t>(std::lerp(kDarkest, brightest, std::clamp(2 - 6 * distance, 0.0, 1.0)));
  }
  return color;
}

Rgb ColorOfShare(float share) {
  Rgb color;
  for (int channel = 0; channel < 3; ++channel) {
    const double distance = std::abs((4.0 * share) - 3 + channel);
    color[channel] = static_cast<uint8_t>(255 * std::clamp(1.5 - distance, 0.0, 1.0));
  }
  return color;
}

void RequireSameSize(std::string_view what, int width, int height, const Picture& picture) {
  if (width == picture.width && height == picture.height) return;
  ThrowInvalid("the {} is {} by {} pixels, but the picture is {} by {}: draw it on the picture that was run",
               what, width, height, picture.width, picture.height);
}

void ValidateMask(const Mask& mask) {
  if (mask.width < 1 || mask.height < 1 || std::ssize(mask.classes) != int64_t{mask.width} * mask.height) {
    ThrowInvalid("the mask is {} by {} pixels, but holds {} values", mask.width, mask.height,
                 mask.classes.size());
  }
}

}  // namespace assay
