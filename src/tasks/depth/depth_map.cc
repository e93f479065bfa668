#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/npz.h"
#include "base/stopwatch.h"
#include "media/canvas.h"
#include "tasks/depth/depth.h"

namespace assay {
namespace {

// The four cells around one pixel, along one axis.
struct DepthTaps {
  int pixel = 0;
  std::array<int64_t, 4> cells{};
  std::array<float, 4> weights{};
};

// Keys' cubic with PyTorch's a = -0.75.
double CubicWeight(double distance) {
  if (distance <= 1) return ((((1.25 * distance) - 2.25) * distance * distance)) + 1;
  return -0.75 * (((((distance - 5) * distance) + 8) * distance) - 4);
}

std::vector<DepthTaps> DepthTapsAlong(const GridAxis& axis, DepthResize resize) {
  const int64_t first = axis.FirstCell();
  const int64_t last = axis.LastCell();
  std::vector<DepthTaps> all;
  for (int pixel = 0; pixel < axis.pixels; ++pixel) {
    const std::optional<double> centre = axis.PositionOf(pixel);
    if (!centre) continue;
    double position = *centre - 0.5;
    if (resize == DepthResize::kAlignCorners) {
      const double in_network =
          static_cast<double>(axis.extent.offset) +
          (static_cast<double>(pixel * (axis.extent.length - 1)) / std::max(axis.pixels - 1, 1));
      position = in_network * static_cast<double>(axis.cells - 1) / std::max(axis.network - 1, 1);
    }
    DepthTaps& taps = all.emplace_back(pixel);
    for (size_t i = 0; i < taps.cells.size(); ++i) {
      const double cell = std::floor(position) - 1 + static_cast<double>(i);
      const double distance = std::abs(position - cell);
      taps.cells[i] = std::clamp(static_cast<int64_t>(cell), first, last);
      taps.weights[i] = static_cast<float>(resize == DepthResize::kBicubic ? CubicWeight(distance)
                                                                           : std::max(0.0, 1 - distance));
    }
  }
  return all;
}

Tensor ToTensor(const DepthMap& depth) { return Tensor::From({depth.height, depth.width}, depth.values); }

}  // namespace

DepthMap DecodeDepth(const Recipe& bound, const Tensor& output, const Transform& transform) {
  const ScoreGrid grid = GridOf(output.shape(), bound.outputs.begin()->second.layout);
  DepthMap depth = {transform.picture_width, transform.picture_height,
                    DepthOf(bound).kind == DepthKind::kInverse};
  depth.values.assign(static_cast<size_t>(depth.width) * depth.height, NAN);
  const std::vector<DepthTaps> columns = DepthTapsAlong(AxisAcross(transform, grid), DepthOf(bound).resize);
  std::vector<float> blended(grid.width);
  for (const DepthTaps& row : DepthTapsAlong(AxisDown(transform, grid), DepthOf(bound).resize)) {
    std::ranges::fill(blended, 0.0F);
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const float* cells = &output.values<float>()[row.cells[i] * grid.width];
      for (int64_t x = 0; x < grid.width; ++x) blended[x] += row.weights[i] * cells[x];
    }
    float* out = &depth.values[static_cast<size_t>(row.pixel) * depth.width];
    for (const auto& [pixel, cells, weights] : columns) {
      out[pixel] = 0;
      for (size_t i = 0; i < cells.size(); ++i) out[pixel] += weights[i] * blended[cells[i]];
    }
  }
  return depth;
}

void DrawDepth(const DepthMap& depth, Picture& picture) {
  constexpr int kOpacity = 205;  // The picture still shows through.
  constexpr size_t kMostSampled = 10007;
  RequireSameSize("depth map", depth.width, depth.height, picture);
  if (depth.values.size() * 3 != picture.pixels.size())
    ThrowInvalid("the depth map is {} by {} pixels, but holds {} values", depth.width, depth.height,
                 depth.values.size());
  std::vector<double> sampled;
  for (size_t i = 0; i < kMostSampled; ++i) {
    if (const float value = depth.values[i * depth.values.size() / kMostSampled]; std::isfinite(value))
      sampled.push_back(value);
  }
  if (sampled.empty()) return;
  // A few wild pixels must not take all the colours.
  const auto low = static_cast<float>(Percentile(sampled, 0.02));
  const float span = std::max(static_cast<float>(Percentile(sampled, 0.98)) - low, 1e-12F);
  std::array<Rgb, 256> colors{};
  for (size_t i = 0; i < colors.size(); ++i)
    colors[depth.is_inverse ? i : 255 - i] = ColorOfShare(static_cast<float>(i) / 255);
  for (size_t i = 0; i < depth.values.size(); ++i) {
    if (std::isfinite(depth.values[i]))
      Blend(colors[static_cast<size_t>(255 * std::clamp((depth.values[i] - low) / span, 0.0F, 1.0F))],
            kOpacity, &picture.pixels[3 * i]);
  }
}

std::string EncodeDepth(const DepthMap& depth) { return EncodeNpy(ToTensor(depth)); }

void WriteDepth(const std::filesystem::path& path, const DepthMap& depth) {
  if (ExtensionOf(path) != ".npy")
    ThrowInvalid("cannot write '{}': a depth map's name must end in .npy", path.string());
  WriteFileAtomically(path, EncodeDepth(depth));
}

}  // namespace assay
