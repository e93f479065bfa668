// The transforms of 3x3 convolution by Winograd's F(4x4, 3x3) and F(2x2, 3x3).
//
// A tile of m x m outputs takes (m + 2)^2 multiplies for each pair of channels, not 9 m^2: a quarter as
// many for m = 4. Each of those positions is a plane, and each plane is one matrix product:
//   transformed input   [plane][tile][input channels]
//   transformed weights [plane][panel][input channels][panel's columns]
//   products            [plane][tile][output channels]
//
// F(4x4) interpolates at 0, ±1/√2, ±√2 and infinity, which halves the rounding error of the usual ±1, ±2.
// At stride 2, F(2x2) shares the product of the pixel that neighbouring windows have in common: 25, not 36.
#pragma once

#include <span>

#include "kernels/panels.h"
#include "kernels/views.h"

namespace assay {

// Returns the side of a tile's input. A stride of 2 needs a tile size of 2.
constexpr int WinogradSide(int tile_size, int stride) { return (stride * (tile_size - 1)) + 3; }
constexpr int WinogradPlanes(int tile_size, int stride) {
  return WinogradSide(tile_size, stride) * WinogradSide(tile_size, stride);
}

// Each tile's channels are rounded up to whole vectors.
struct Planes {
  float* data = nullptr;
  ptrdiff_t plane_stride = 0;
  ptrdiff_t tile_stride = 0;

  Planes FromTile(int64_t tile) const { return {data + (tile * tile_stride), plane_stride, tile_stride}; }
  MatrixView<float> Plane(int plane) const { return {data + (plane * plane_stride), tile_stride}; }
};

// Adjacent tiles in one row. (y, x) is the first tile's corner, which for an input may lie in the padding.
struct TileRun {
  int tile_size = 4;
  int stride = 1;
  int y = 0;
  int x = 0;
  int count = 0;
};

// `weights` is [output channels][input channels][3][3]. `packed` has room for the padded columns.
void PackWinogradWeights(int tile_size, int stride, std::span<const float> weights, int input_channels,
                         const Panels& panels, float* packed);

// Reads zeros outside the picture.
void TransformWinogradInput(const ImageView<const float>& input, const TileRun& run, const Planes& planes);

// Writes only inside the picture. `bias` is rounded up to whole vectors, and the activation
// IsAppliedInRegisters.
void TransformWinogradOutput(const Planes& planes, const float* bias, const Activation& activation,
                             const TileRun& run, const ImageView<float>& output);

}  // namespace assay
