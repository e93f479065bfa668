// Two schedules over the same three stages.
//
// With many tiles, each task takes a block of them from input to finished output in its own scratch.
// With few tiles and large weights, threads share the tiles and split the planes, so that each weight is
// fetched from memory once.
#include <algorithm>

#include "backends/cpu/conv.h"
#include "base/error.h"
#include "kernels/multiply.h"
#include "kernels/winograd.h"

namespace assay {
namespace {

class WinogradStages {
 public:
  WinogradStages(const ConvLayer& layer, int tile_size, const VectorUnit& unit)
      : layer_(layer),
        tile_size_(tile_size),
        inputs_(static_cast<int>(layer.input.shape()[1])),
        padded_inputs_(RoundUp(inputs_, unit.lanes)),
        panels_(static_cast<int>(layer.output.shape()[1]), unit),
        across_(DivideUp(layer.output.shape()[3], tile_size)),
        down_(DivideUp(layer.output.shape()[2], tile_size)),
        plane_weights_(int64_t{inputs_} * panels_.padded_columns()),
        packed_(Pack()) {}

  int stride() const { return layer_.op.window.x.stride; }
  int planes() const { return WinogradPlanes(tile_size_, stride()); }
  int64_t tiles() const { return layer_.output.shape()[0] * down_ * across_; }
  int64_t weight_bytes() const { return planes() * plane_weights_ * int64_t{sizeof(float)}; }

  // An odd number of cache lines, so that a tile's planes fall into different sets.
  int64_t PlaneStride(int64_t tiles) const {
    return (DivideUp(tiles * std::max(padded_inputs_, panels_.padded_columns()), kLine) | 1) * kLine;
  }
  Planes Inputs(float* data, int64_t plane_stride) const { return {data, plane_stride, padded_inputs_}; }
  Planes Products(float* data, int64_t plane_stride) const {
    return {data, plane_stride, panels_.padded_columns()};
  }

  void TransformInput(const Workspace& workspace, int64_t first, int64_t end, const Planes& inputs) const {
    ForEachRun(first, end, [&](int64_t sample, TileRun run, int64_t tile) {
      run.y = layer_.op.window.y.Start(run.y);
      run.x = layer_.op.window.x.Start(run.x);
      TransformWinogradInput(workspace.Image<const float>(layer_.input, sample), run, inputs.FromTile(tile));
    });
  }

  void MultiplyPlane(int plane, int64_t tiles, const Planes& inputs, const Planes& products,
                     bool prefetch) const {
    for (int panel = 0; panel < panels_.count(); ++panel) {
      Multiply({.extent = {tiles, panels_.Width(panel)},
                .depth = inputs_,
                .left = {inputs.Plane(plane).data, inputs.tile_stride},
                .panel = packed_ + (plane * plane_weights_) + panels_.Offset(panel, inputs_),
                .result = {products.Plane(plane).data + panels_.First(panel), products.tile_stride},
                .prefetch = prefetch});
    }
  }

  void TransformOutput(const Workspace& workspace, int64_t first, int64_t end, const Planes& products) const {
    ForEachRun(first, end, [&](int64_t sample, const TileRun& run, int64_t tile) {
      const auto output = workspace.Image<float>(layer_.output, sample);
      TransformWinogradOutput(products.FromTile(tile), packed_ + (planes() * plane_weights_),
                              layer_.activation, run, output);
      for (int y = run.y; y < std::min(run.y + tile_size_, output.height); ++y) {
        layer_.FinishPixels(workspace, sample, y, run.x,
                            std::min(run.count * tile_size_, output.width - run.x));
      }
    });
  }

 private:
  // The planes, then the bias.
  const float* Pack() const {
    const int64_t count = planes() * plane_weights_;
    return layer_.Packed(Format("winograd {} {}", tile_size_, stride()), count + panels_.padded_columns(),
                         [&](Tensor& packed) {
                           PackWinogradWeights(tile_size_, stride(), layer_.op.weights.values<float>(),
                                               inputs_, panels_, packed.values<float>().data());
                           std::ranges::copy(layer_.op.bias.values<float>(), &packed.values<float>()[count]);
                         });
  }

  // Calls body(sample, run, tiles before it) for each row's part of the range.
  template <typename Body>
  void ForEachRun(int64_t first, int64_t end, const Body& body) const {
    for (int64_t tile = first; tile < end;) {
      const int64_t line = tile / across_;
      const int64_t count = std::min(end - tile, across_ - (tile % across_));
      body(line / down_,
           TileRun{.tile_size = tile_size_,
                   .stride = stride(),
                   .y = static_cast<int>(line % down_ * tile_size_),
                   .x = static_cast<int>(tile % across_ * tile_size_),
                   .count = static_cast<int>(count)},
           tile - first);
      tile += count;
    }
  }

  ConvLayer layer_;
  int tile_size_;
  int inputs_;
  int padded_inputs_;
  Panels panels_;
  int64_t across_;
  int64_t down_;
  int64_t plane_weights_;
  const float* packed_;
};

// Each plane's products overwrite the plane before it, which was just read and so is still cached.
Routine ByBlocks(const WinogradStages& stages, int64_t blocks, bool prefetch, int threads) {
  const int64_t stride = stages.PlaneStride(DivideUp(stages.tiles(), blocks));
  const int64_t scratch_size = (stages.planes() + 1) * stride;
  const auto run = [=](const Workspace& workspace) {
    workspace.team.ForEach(blocks, [&](int64_t block, int worker) {
      const int64_t first = block * stages.tiles() / blocks;
      const int64_t end = (block + 1) * stages.tiles() / blocks;
      const Planes products = stages.Products(workspace.scratch + (worker * scratch_size), stride);
      const Planes inputs = stages.Inputs(products.data + stride, stride);
      stages.TransformInput(workspace, first, end, inputs);
      for (int plane = 0; plane < stages.planes(); ++plane)
        stages.MultiplyPlane(plane, end - first, inputs, products, prefetch);
      stages.TransformOutput(workspace, first, end, products);
    });
  };
  return {.scratch_size = scratch_size * threads, .run = run};
}

Routine ByPlanes(const WinogradStages& stages, int threads) {
  const int64_t stride = stages.PlaneStride(stages.tiles());
  const int64_t shares = std::min<int64_t>(stages.tiles(), int64_t{4} * threads);
  const auto run = [=](const Workspace& workspace) {
    const Planes inputs = stages.Inputs(workspace.scratch, stride);
    const Planes products = stages.Products(workspace.scratch + (stages.planes() * stride), stride);
    const auto edge = [&](int64_t share) { return share * stages.tiles() / shares; };
    workspace.team.ForEach(shares, [&](int64_t share, int /*worker*/) {
      stages.TransformInput(workspace, edge(share), edge(share + 1), inputs.FromTile(edge(share)));
    });
    workspace.team.ForEach(stages.planes(), [&](int64_t plane, int /*worker*/) {
      stages.MultiplyPlane(static_cast<int>(plane), stages.tiles(), inputs, products, true);
    });
    workspace.team.ForEach(shares, [&](int64_t share, int /*worker*/) {
      stages.TransformOutput(workspace, edge(share), edge(share + 1), products.FromTile(edge(share)));
    });
  };
  return {.scratch_size = int64_t{2} * stages.planes() * stride, .run = run};
}

}  // namespace

Routine MakeWinogradConv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine) {
  const int tile_size = TileSizeOf(choice.algorithm);
  // Weights that miss the cache must be reused for this many tiles, for memory to keep up with arithmetic.
  constexpr int64_t kTilesForFarWeights = 60;
  constexpr int64_t kTilesForNearWeights = 24;
  constexpr int64_t kFewestTiles = 12;
  const WinogradStages stages(layer, tile_size, machine.unit);
  const int64_t tile_bytes =
      (stages.planes() + 1) * stages.PlaneStride(kLine) / kLine * int64_t{sizeof(float)};
  const int64_t fitting = (NearCacheBytes() - stages.weight_bytes()) / tile_bytes;
  const bool are_weights_far = fitting < kFewestTiles;
  const int64_t most =
      are_weights_far ? kTilesForFarWeights : std::min(fitting / 6 * 6, kTilesForNearWeights);

  Routine routine;
  const bool has_few_tiles = stages.tiles() < machine.threads * (are_weights_far ? kTilesForNearWeights : 3);
  if (choice.share == Share::kWeights || (choice.share != Share::kPixels && has_few_tiles)) {
    routine = ByPlanes(stages, machine.threads);
  } else {
    const int64_t blocks =
        std::min(RoundUp(DivideUp(stages.tiles(), choice.block > 0 ? choice.block : most), machine.threads),
                 stages.tiles());
    routine = ByBlocks(stages, blocks, are_weights_far, machine.threads);
  }
  routine.description = Format("winograd{}", tile_size);
  return routine;
}

}  // namespace assay
