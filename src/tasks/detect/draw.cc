#include "tasks/detect/draw.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/format.h"

namespace assay {
namespace {

Rectangle RectangleOf(const std::array<float, 4>& xyxy, const Picture& picture) {
  // fmax also gives NaN a place.
  const auto snap = [](float value, int limit) {
    return static_cast<int>(std::lround(std::fmin(std::fmax(value, 0.0), static_cast<double>(limit))));
  };
  return {snap(xyxy[0], picture.width), snap(xyxy[1], picture.height), snap(xyxy[2], picture.width),
          snap(xyxy[3], picture.height)};
}

bool IsTracked(const Box& box) { return box.track.value_or(kNoTrack) != kNoTrack; }

}  // namespace

Rgb ColorOf(const Box& box) { return ColorOfClass(IsTracked(box) ? box.track.value_or(0) : box.index); }

int LineThickness(const Picture& picture) { return std::max(2, TextSize(picture) / 7); }

void DrawOutlines(std::span<const Box> boxes, Picture& picture) {
  const int thickness = LineThickness(picture);
  for (const Box& box : std::views::reverse(boxes)) {
    const Rgb color = ColorOf(box);
    for (size_t i = 1; i < box.trail.size(); ++i)
      DrawLine(box.trail[i - 1], box.trail[i], static_cast<float>(thickness), color, picture);
    if (box.rotated) {
      const std::array<Point, 4> corners = CornersOf(*box.rotated);
      for (size_t i = 0; i < corners.size(); ++i)
        DrawLine(corners[i], corners[(i + 1) % corners.size()], static_cast<float>(thickness), color,
                 picture);
      continue;
    }
    const auto [left, top, right, bottom] = RectangleOf(box.xyxy, picture);
    Fill({left, top, right, top + thickness}, color, picture);
    Fill({left, bottom - thickness, right, bottom}, color, picture);
    Fill({left, top, left + thickness, bottom}, color, picture);
    Fill({right - thickness, top, right, bottom}, color, picture);
  }
}

void DrawLabels(std::span<const Box> boxes, Picture& picture) {
  if (boxes.empty()) return;
  // In a large picture, labels that grew with it would hide small objects.
  constexpr float kReadable = 16;
  std::vector<float> heights;
  for (const Box& box : boxes) heights.push_back(box.xyxy[3] - box.xyxy[1]);
  const auto middle = heights.begin() + std::ssize(heights) / 2;
  std::ranges::nth_element(heights, middle);
  Font font(
      static_cast<int>(std::min(static_cast<float>(TextSize(picture)), std::max(kReadable, *middle / 5))));
  for (const Box& box : std::views::reverse(boxes)) {
    Point corner = {box.xyxy[0], box.xyxy[1]};
    if (box.rotated)
      corner = std::ranges::min(CornersOf(*box.rotated), {}, [](Point point) { return point[1]; });
    const Rectangle area = RectangleOf({corner[0], corner[1], 0, 0}, picture);
    const int top = area.top >= font.line_height() ? area.top - font.line_height() : area.top;
    const std::string track = IsTracked(box) ? Format("#{} ", box.track.value_or(0)) : "";
    const std::string score = box.score == kNoScore ? "" : Format(" {:.2f}", box.score);
    DrawTag(font, Format("{}{}{}", track, box.label, score), area.left, top, ColorOf(box), picture);
  }
}

}  // namespace assay
