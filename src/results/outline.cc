// TraceOutline.
#include <algorithm>
#include <cmath>

#include "media/run_lengths.h"
#include "results/formats.h"

namespace assay {
namespace {

// From one corner of a pixel to the next, clockwise around the object.
using PixelEdges = std::multimap<Point, Point>;

PixelEdges BoundaryEdges(const InstanceMask& mask) {
  const std::vector<uint8_t> pixels = PixelsOf(mask);
  const auto is_outside = [&](int64_t x, int64_t y) {
    return x < 0 || y < 0 || x >= mask.width || y >= mask.height || pixels[(y * mask.width) + x] == 0;
  };
  const auto corner = [](int64_t x, int64_t y) {
    return Point{static_cast<float>(x), static_cast<float>(y)};
  };
  PixelEdges edges;
  for (const auto& [first, end] : ObjectRuns(mask)) {
    for (int64_t place = first; place < end; ++place) {
      const int64_t x = place / mask.height;
      const int64_t y = place % mask.height;
      if (is_outside(x, y - 1)) edges.emplace(corner(x, y), corner(x + 1, y));
      if (is_outside(x + 1, y)) edges.emplace(corner(x + 1, y), corner(x + 1, y + 1));
      if (is_outside(x, y + 1)) edges.emplace(corner(x + 1, y + 1), corner(x, y + 1));
      if (is_outside(x - 1, y)) edges.emplace(corner(x, y + 1), corner(x, y));
    }
  }
  return edges;
}

// Removes one closed loop from the edges, and returns the points at which it turns.
std::vector<Point> TakeLoop(PixelEdges& edges) {
  std::vector<Point> loop;
  Point heading{};
  for (auto edge = edges.begin(); edge != edges.end();) {
    const auto [from, to] = *edge;
    const Point step = {to[0] - from[0], to[1] - from[1]};
    if (step != heading) loop.push_back(from);
    heading = step;
    edges.erase(edge);
    edge = edges.find(to);
  }
  return loop;
}

// Leaves the outline at its nearest point to the loop's start, goes round the loop, and comes back.
void SpliceLoop(std::vector<Point> loop, std::vector<Point>& outline) {
  const auto nearest = [](std::vector<Point>& points, Point to) {
    return std::ranges::min_element(points, {}, [&](const Point& point) {
      return std::abs(point[0] - to[0]) + std::abs(point[1] - to[1]);
    });
  };
  std::ranges::rotate(loop, nearest(loop, *nearest(outline, loop.front())));
  const auto junction = nearest(outline, loop.front());
  loop.push_back(loop.front());
  loop.push_back(*junction);
  outline.insert(junction + 1, loop.begin(), loop.end());
}

}  // namespace

std::vector<Point> TraceOutline(const InstanceMask& mask) {
  PixelEdges edges = BoundaryEdges(mask);
  std::vector<Point> outline = TakeLoop(edges);
  while (!edges.empty()) SpliceLoop(TakeLoop(edges), outline);
  return outline;
}

}  // namespace assay
