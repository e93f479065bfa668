// Overlaps of upright and of rotated boxes, and the way from the network's pixels to the picture's.
#pragma once

#include <array>
#include <span>

#include "assay/result.h"

namespace assay {

// Intersection over union; or for a crowd, over the first's area.
double OverlapOf(const std::array<float, 4>& a, const std::array<float, 4>& b, bool is_crowd = false);
// The same for a rotated box and any polygon.
double OverlapOf(const RotatedBox& box, std::span<const Point> polygon, bool is_crowd = false);
// By their rotated boxes, if they have them.
double OverlapOf(const Box& a, const Box& b);

// Returns the upright box around the rotated one.
std::array<float, 4> Enclosing(const RotatedBox& box);

Point InPicture(Point point, const Transform& transform);
// The same, but moved to the picture's edge if it lies outside.
Point WithinPicture(Point point, const Transform& transform);

}  // namespace assay
