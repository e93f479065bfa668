#include "tasks/geometry.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace assay {
namespace {

using Polygon = std::vector<std::array<double, 2>>;

double AreaOfPolygon(const Polygon& polygon) {
  double twice = 0;
  for (size_t i = 0; i < polygon.size(); ++i) {
    const auto& next = polygon[(i + 1) % polygon.size()];
    twice += (polygon[i][0] * next[1]) - (polygon[i][1] * next[0]);
  }
  return std::abs(twice) / 2;
}

// Returns the part of the polygon in which `sign` times the coordinate is at most `limit`.
Polygon CutAt(const Polygon& polygon, size_t axis, double sign, double limit) {
  Polygon kept;
  for (size_t i = 0; i < polygon.size(); ++i) {
    const auto& from = polygon[i];
    const auto& to = polygon[(i + 1) % polygon.size()];
    const double before = (sign * from[axis]) - limit;
    const double after = (sign * to[axis]) - limit;
    if (before <= 0) kept.push_back(from);
    if ((before <= 0) == (after <= 0)) continue;
    const double share = before / (before - after);
    kept.push_back({std::lerp(from[0], to[0], share), std::lerp(from[1], to[1], share)});
  }
  return kept;
}

}  // namespace

double OverlapOf(const std::array<float, 4>& a, const std::array<float, 4>& b, bool is_crowd) {
  const auto area = [](const std::array<float, 4>& box) {
    return std::max(0.0, double{box[2]} - box[0]) * std::max(0.0, double{box[3]} - box[1]);
  };
  const double shared =
      area({std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
  return shared > 0 ? shared / (is_crowd ? area(a) : area(a) + area(b) - shared) : 0;
}

// Seen from the box's centre and along its sides, the box is four straight cuts.
double OverlapOf(const RotatedBox& box, std::span<const Point> polygon, bool is_crowd) {
  const double cosine = std::cos(double{box.angle});
  const double sine = std::sin(double{box.angle});
  Polygon part;
  for (const Point& point : polygon) {
    const double x = double{point[0]} - box.x;
    const double y = double{point[1]} - box.y;
    part.push_back({(x * cosine) + (y * sine), (y * cosine) - (x * sine)});
  }
  const double others = AreaOfPolygon(part);
  for (const double sign : {-1.0, 1.0})
    part = CutAt(CutAt(part, 0, sign, box.width / 2.0), 1, sign, box.height / 2.0);
  const double shared = AreaOfPolygon(part);
  return shared > 0 ? shared / ((double{box.width} * box.height) + (is_crowd ? 0 : others - shared)) : 0;
}

double OverlapOf(const Box& a, const Box& b) {
  const double upright = OverlapOf(a.xyxy, b.xyxy);
  return upright > 0 && a.rotated && b.rotated ? OverlapOf(*a.rotated, CornersOf(*b.rotated)) : upright;
}

std::array<Point, 4> CornersOf(const RotatedBox& box) {
  const float cosine = std::cos(box.angle) / 2;
  const float sine = std::sin(box.angle) / 2;
  const auto corner = [&](float width, float height) {
    return Point{box.x + (width * cosine) - (height * sine), box.y + (width * sine) + (height * cosine)};
  };
  return {corner(box.width, box.height), corner(box.width, -box.height), corner(-box.width, -box.height),
          corner(-box.width, box.height)};
}

std::array<float, 4> Enclosing(const RotatedBox& box) {
  std::array<float, 4> xyxy = {box.x, box.y, box.x, box.y};
  for (const auto& [x, y] : CornersOf(box))
    xyxy = {std::min(xyxy[0], x), std::min(xyxy[1], y), std::max(xyxy[2], x), std::max(xyxy[3], y)};
  return xyxy;
}

Point InPicture(Point point, const Transform& transform) {
  return {(point[0] - static_cast<float>(transform.offset_x)) / static_cast<float>(transform.scale_x),
          (point[1] - static_cast<float>(transform.offset_y)) / static_cast<float>(transform.scale_y)};
}

Point WithinPicture(Point point, const Transform& transform) {
  const auto [x, y] = InPicture(point, transform);
  return {std::clamp(x, 0.0F, static_cast<float>(transform.picture_width)),
          std::clamp(y, 0.0F, static_cast<float>(transform.picture_height))};
}

}  // namespace assay
