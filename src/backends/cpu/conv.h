// The algorithms for a ConvOp, and the choice between them.
#pragma once

#include "backends/cpu/routine.h"

namespace assay {

enum class ConvAlgorithm : uint8_t { kGemm, kDepthwise, kWinograd2, kWinograd4 };

// kGemm runs anything.
bool CanRun(ConvAlgorithm algorithm, const Step& step);
// By an estimate of each one's arithmetic and memory traffic.
ConvAlgorithm ChooseAlgorithm(const Step& step, const Machine& machine);
Routine MakeConv(const Step& step, ConvAlgorithm algorithm, const Machine& machine, WeightCache& weights);

// What the algorithms, one a file, have in common.
class ConvLayer {
 public:
  ConvLayer(const Step& step, WeightCache& weights);

  const ConvOp& op;
  const View& input;
  const View& output;
  const View& residual;  // The output, if there is none.
  // The epilogue in two parts: what the kernel does in registers, and what Finish does.
  Bounds bounds;

  // `packing` tells this packing of the layer's weights and bias from every other.
  const float* Packed(const std::string& packing, int64_t count,
                      const std::function<void(Tensor&)>& pack) const;

  void Finish(Extent extent, MatrixView<float> result, MatrixView<const float> addend) const;
  // The same, for `count` pixels of one row.
  void FinishPixels(const Workspace& workspace, int64_t sample, int y, int x, int count) const;

 private:
  Epilogue rest_;
  WeightCache& weights_;
  std::string hash_;
};

Routine MakeGemmConv(const ConvLayer& layer, const Machine& machine);
Routine MakeDepthwiseConv(const ConvLayer& layer, const Machine& machine);
Routine MakeWinogradConv(const ConvLayer& layer, int tile_size, const Machine& machine);

// The bytes that one core keeps close: its second-level cache, less a margin.
int64_t NearCacheBytes();

}  // namespace assay
