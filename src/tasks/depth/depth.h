// The depth task: one output of one channel, which covers the whole input at any resolution.
#pragma once

#include "tasks/grid.h"
#include "tasks/scoring.h"

namespace assay {

// kRelative is right up to a scale and a shift. kInverse is the same for 1 / depth.
enum class DepthKind { kMetric, kRelative, kInverse };
// PyTorch's modes. kAlignCorners is bilinear.
enum class DepthResize { kBilinear, kBicubic, kAlignCorners };

constexpr auto WordsFor(DepthKind) { return WordList("metric", "relative", "inverse"); }
constexpr auto WordsFor(DepthResize) { return WordList("bilinear", "bicubic", "align_corners"); }

struct DepthSettings {
  DepthKind kind = DepthKind::kMetric;
  DepthResize resize = DepthResize::kBilinear;
};

inline const DepthSettings& DepthOf(const Recipe& recipe) {
  return std::any_cast<const DepthSettings&>(recipe.settings);
}

TaskParts DepthTask();
std::shared_ptr<const TaskScorer> NewDepthScorer();

// Cuts the padding away, and resizes the rest to the picture. A pixel that a crop kept from the network is
// NaN.
DepthMap DecodeDepth(const Recipe& bound, const Tensor& output, const Transform& transform);

// Replaces the picture's colours: red is near, and blue is far.
void DrawDepth(const DepthMap& depth, Picture& picture);

}  // namespace assay
