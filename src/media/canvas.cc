// DrawResult.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "assay/result.h"
#include "base/error.h"
#include "media/classes.h"
#include "media/font.h"
#include "media/pixels.h"

namespace assay {
namespace {

constexpr Rgb kBlack = {0, 0, 0};
constexpr Rgb kWhite = {255, 255, 255};

// The right and bottom edges are outside.
struct Rectangle {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

// Text and lines grow with the picture, so that they look the same once it is fitted to a screen.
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

// Text on a patch of colour, moved left if it would run off the picture. `top` is not negative.
void DrawTag(Font& font, const std::string& text, int left, int top, Rgb color, Picture& picture) {
  Picture ink = font.Render(text, picture.width);
  const int margin = ink.height / 5;
  const int width = ink.width + 2 * margin;
  left = std::max(0, std::min(left, picture.width - width));
  Fill({left, top, left + width, top + ink.height}, color, picture);

  const bool light = 3 * color[0] + 6 * color[1] + color[2] > 1400;
  for (int y = 0; y < std::min(ink.height, picture.height - top); ++y) {
    for (int x = 0; x < std::min(ink.width, picture.width - left - margin); ++x) {
      Blend(light ? kBlack : kWhite, *PixelAt(ink, x, y), PixelAt(picture, left + margin + x, top + y));
    }
  }
}

Rectangle PixelsOf(const Box& box, const Picture& picture) {
  // fmax also gives NaN a place.
  const auto snap = [](float value, int limit) {
    return static_cast<int>(std::lround(std::fmin(std::fmax(value, 0.0), static_cast<double>(limit))));
  };
  return {snap(box.xyxy[0], picture.width), snap(box.xyxy[1], picture.height),
          snap(box.xyxy[2], picture.width), snap(box.xyxy[3], picture.height)};
}

// Labels go over all outlines, and better boxes over worse ones.
void DrawBoxes(std::span<const Box> boxes, Picture& picture) {
  const int thickness = std::max(2, TextSize(picture) / 7);
  for (const Box& box : std::views::reverse(boxes)) {
    const auto [left, top, right, bottom] = PixelsOf(box, picture);
    const Rgb color = ColorOfClass(box.index);
    Fill({left, top, right, top + thickness}, color, picture);
    Fill({left, bottom - thickness, right, bottom}, color, picture);
    Fill({left, top, left + thickness, bottom}, color, picture);
    Fill({right - thickness, top, right, bottom}, color, picture);
  }
  Font font(TextSize(picture));
  for (const Box& box : std::views::reverse(boxes)) {
    const Rectangle area = PixelsOf(box, picture);
    const int top = area.top >= font.line_height() ? area.top - font.line_height() : area.top;
    DrawTag(font, Format("{} {:.2f}", box.label, box.score), area.left, top, ColorOfClass(box.index),
            picture);
  }
}

void DrawClasses(std::span<const ClassScore> classes, Picture& picture) {
  constexpr size_t kMostLines = 5;
  Font font(TextSize(picture));
  int top = 0;
  for (const ClassScore& entry : classes.first(std::min(classes.size(), kMostLines))) {
    DrawTag(font, Format("{:.2f} {}", entry.score, entry.label), 0, top, kBlack, picture);
    top += font.line_height();
  }
}

// Tints every class but the background, and outlines it.
void DrawMask(const Mask& mask, Picture& picture) {
  ValidateMask(mask);
  if (mask.width != picture.width || mask.height != picture.height) {
    ThrowInvalid(
        "the mask is {} by {} pixels, but the picture is {} by {}: draw it on the picture that was run",
        mask.width, mask.height, picture.width, picture.height);
  }
  constexpr int kTint = 115;
  std::array<Rgb, 256> colors{};
  for (int index = 0; index < std::ssize(colors); ++index) colors[index] = ColorOfClass(index);
  for (int y = 0; y < mask.height; ++y) {
    const uint8_t* at = &mask.classes[static_cast<size_t>(y) * mask.width];
    for (int x = 0; x < mask.width; ++x, ++at) {
      if (*at == 0) continue;
      const bool edge = (x > 0 && at[-1] != *at) || (x + 1 < mask.width && at[1] != *at) ||
                        (y > 0 && at[-mask.width] != *at) || (y + 1 < mask.height && at[mask.width] != *at);
      Blend(colors[*at], edge ? 255 : kTint, PixelAt(picture, x, y));
    }
  }
}

}  // namespace

Picture DrawResult(PictureView picture, const Result& result) {
  Picture drawn = ToRgb(picture);
  switch (result.task) {
    case Task::kClassify:
      DrawClasses(result.classes, drawn);
      break;
    case Task::kDetect:
      DrawBoxes(result.boxes, drawn);
      break;
    case Task::kSegment:
      DrawMask(result.mask, drawn);
      break;
    case Task::kTensor:
    case Task::kPolicy:
      break;
  }
  return drawn;
}

}  // namespace assay
