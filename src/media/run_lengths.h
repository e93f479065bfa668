// Masks of single objects, as runs of pixels. A pixel's place counts down each column, from the left.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "assay/result.h"

namespace assay {

// The places from `first` up to `end`, which may reach over several columns.
struct PixelRun {
  int64_t first = 0;
  int64_t end = 0;

  auto operator<=>(const PixelRun&) const = default;
};

// Returns the object's own runs, in order. Throws unless the mask's runs add up to its size.
std::vector<PixelRun> ObjectRuns(const InstanceMask& mask);

// `runs` are in the order of their first places, and may touch or overlap.
InstanceMask MaskOfRuns(std::span<const PixelRun> runs, int width, int height);

// Returns the pixels inside any of the outlines, each a list of x and y in turn. They are the pixels that
// pycocotools takes.
InstanceMask FillOutlines(std::span<const std::vector<double>> outlines, int width, int height);

// The reverse of EncodeRuns. Throws if the text is not of that form.
std::vector<uint32_t> DecodeRuns(std::string_view text);

// Intersection over union; or for a crowd, over the first's area. The masks have one size.
double OverlapOf(const InstanceMask& a, const InstanceMask& b, bool is_crowd = false);

// Returns the mask of a tile, as part of a picture of that size.
InstanceMask PlacedAt(const InstanceMask& mask, int left, int top, int width, int height);

}  // namespace assay
