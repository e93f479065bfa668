#include "media/canvas.h"

#include <algorithm>

namespace assay {

int TextSize(const Picture& picture) { return std::clamp((picture.width + picture.height) / 80, 11, 200); }

void Blend(Rgb color, int opacity, uint8_t* pixel) {
  for (int channel = 0; channel < 3; ++channel) {
    pixel[channel] =
        static_cast<uint8_t>((color[channel] * opacity + pixel[channel] * (255 - opacity) + 127) / 255);
  }
}

void Fill(Rectangle area, Rgb color, Picture& picture) {
  for (int y = std::max(area.top, 0); y < std::min(area.bottom, picture.height); ++y) {
    for (int x = std::max(area.left, 0); x < std::min(area.right, picture.width); ++x) {
      std::ranges::copy(color, PixelAt(picture, x, y));
    }
  }
}

void DrawTag(Font& font, const std::string& text, int left, int top, Rgb color, Picture& picture) {
  Picture ink = font.Render(text, picture.width);
  const int margin = ink.height / 5;
  const int width = ink.width + 2 * margin;
  left = std::max(0, std::min(left, picture.width - width));
  Fill({left, top, left + width, top + ink.height}, color, picture);

  const bool light = 3 * color[0] + 6 * color[1] + color[2] > 1400;
  for (int y = 0; y < std::min(ink.height, picture.height - top); ++y) {
    for (int x = 0; x < std::min(ink.width, picture.width - left - margin); ++x) {
      Blend(light ? kBlack : Rgb{255, 255, 255}, *PixelAt(ink, x, y),
            PixelAt(picture, left + margin + x, top + y));
    }
  }
}

}  // namespace assay
