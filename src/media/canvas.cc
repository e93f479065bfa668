#include "media/canvas.h"

#include <algorithm>
#include <cmath>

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

void DrawLine(Point from, Point to, float thickness, Rgb color, Picture& picture) {
  const double reach = (thickness + 1) / 2;
  const double across = double{to[0]} - from[0];
  const double down = double{to[1]} - from[1];
  if (!std::isfinite(across + down)) return;
  const double squared_length = std::max((across * across) + (down * down), 1e-12);
  const auto within = [](double value, int side) {
    return static_cast<int>(std::clamp<double>(value, 0, side));
  };
  const int bottom = within(std::max(from[1], to[1]) + reach + 1, picture.height);
  for (int y = within(std::min(from[1], to[1]) - reach, picture.height); y < bottom; ++y) {
    const double below = y + 0.5 - from[1];
    // The ends of the part of the line that is near this row.
    const auto x_at = [&](double side) {
      return from[0] + (across * std::clamp(down == 0 ? side : (below + (side * reach)) / down, 0.0, 1.0));
    };
    const int right = within(std::max(x_at(-1), x_at(1)) + reach + 1, picture.width);
    for (int x = within(std::min(x_at(-1), x_at(1)) - reach, picture.width); x < right; ++x) {
      const double beside = x + 0.5 - from[0];
      const double along = std::clamp(((beside * across) + (below * down)) / squared_length, 0.0, 1.0);
      const double cover = reach - std::hypot(beside - (along * across), below - (along * down));
      if (cover > 0) Blend(color, static_cast<int>(255 * std::min(cover, 1.0)), PixelAt(picture, x, y));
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
