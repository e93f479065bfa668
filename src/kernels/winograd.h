// The transforms of 3x3, stride-1 convolution by Winograd's F(4x4, 3x3) and F(2x2, 3x3).
//
// A tile of m x m outputs takes (m + 2)^2 multiplies for each pair of channels, not 9 m^2: a quarter as
// many for m = 4. Each of those positions is a plane, and each plane is one matrix product:
//   transformed input   [plane][tile][input channels]
//   transformed weights [plane][panel][input channels][panel's columns]
//   products            [plane][tile][output channels]
//
// F(4x4) interpolates at 0, ±1/√2, ±√2 and infinity, which halves the rounding error of the usual ±1, ±2.
#pragma once

#include <span>

#include "kernels/panels.h"
#include "kernels/views.h"

namespace assay {

constexpr int WinogradPlanes(int tile_size) { return (tile_size + 2) * (tile_size + 2); }

// Each tile's channels are rounded up to whole vectors.
struct Planes {
  float* data = nullptr;
  ptrdiff_t plane_stride = 0;
  ptrdiff_t tile_stride = 0;

  Planes FromTile(int64_t tile) const { return {data + (tile * tile_stride), plane_stride, tile_stride}; }
  MatrixView<float> Plane(int plane) const { return {data + (plane * plane_stride), tile_stride}; }
};

// Tiles side by side. (y, x) is the first one's corner, which for an input may lie in the padding.
struct TileRun {
  int tile_size = 4;
  int y = 0;
  int x = 0;
  int count = 0;
};

// `weights` is [output channels][input channels][3][3]. `packed` has room for the padded columns.
void PackWinogradWeights(int tile_size, std::span<const float> weights, int input_channels,
                         const Panels& panels, float* packed);

// Reads zeros outside the picture.
void TransformWinogradInput(const ImageView<const float>& input, const TileRun& run, const Planes& planes);

// Writes only inside the picture. `bias` is rounded up to whole vectors.
void TransformWinogradOutput(const Planes& planes, const float* bias, Bounds bounds, const TileRun& run,
                             const ImageView<float>& output);

}  // namespace assay
