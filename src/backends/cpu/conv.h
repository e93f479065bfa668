// The algorithms for a ConvOp, and the choice between them.
#pragma once

#include "backends/cpu/routine.h"
#include "kernels/panels.h"

namespace assay {

enum class ConvAlgorithm : uint8_t { kGemm, kInt8, kDepthwise, kStem, kWinograd2, kWinograd4 };

// 1 for a direct convolution.
constexpr int TileSizeOf(ConvAlgorithm algorithm) {
  return algorithm == ConvAlgorithm::kWinograd4 ? 4 : algorithm == ConvAlgorithm::kWinograd2 ? 2 : 1;
}

// What the threads divide between them.
enum class Share : uint8_t { kByEstimate, kPixels, kWeights, kNothing };

struct ConvChoice {
  ConvAlgorithm algorithm = ConvAlgorithm::kGemm;
  Share share = Share::kByEstimate;
  int block = 0;  // The most pixels, or tiles, in a task. 0: by estimate.
};

// kGemm runs any layer of a plan as it was made. A choice may come from a file, so its fields may hold
// anything.
bool CanRun(const ConvChoice& choice, const Step& step);
// By an estimate of each one's arithmetic and memory traffic.
ConvAlgorithm ChooseAlgorithm(const Step& step, const Machine& machine);
// Those that are worth timing, with the estimate's first.
std::vector<ConvChoice> CandidatesFor(const Step& step, const Machine& machine);
Routine MakeConv(const Step& step, const ConvChoice& choice, const Machine& machine, WeightCache& weights);

bool CanRunAsStem(const Step& step);
// Drops the transposition before each layer that kStem can then run, and that nothing else can any more.
void FeedPlanesToStems(Plan& plan);

// Makes kInt8 possible, if the layer's input and weights both lie on 8-bit levels.
void EnableInt8(ConvOp& conv);
// If that step rounds a tensor which only kInt8 layers read, has them read its input instead, and returns
// true.
bool SkipRounding(Plan& plan, size_t index, const std::vector<ConvChoice>& choices);

// What the algorithms, one a file, have in common.
class ConvLayer {
 public:
  // `adds`: whether the kernel can add the residual in its registers.
  ConvLayer(const Step& step, WeightCache& weights, bool adds);

  const ConvOp& op;
  const View& input;
  const View& output;
  const View& residual;  // The output, if there is none.
  // The epilogue in two parts: what the kernel does in registers, and what Finish does.
  bool adds_first = false;
  Bounds bounds;

  // `packing` tells this packing of the layer's weights and bias from every other.
  const float* Packed(const std::string& packing, int64_t count,
                      const std::function<void(Tensor&)>& pack) const;

  // Packs the panels that Multiply reads, then the bias from `first_channel` on. `weights` is a view of the
  // layer's weights: output channels first, then the other axes in the order that the kernel sums them.
  const float* PackedPanels(const Layout& weights, int64_t first_channel, const Panels& panels) const;

  void Finish(Extent extent, MatrixView<float> result, MatrixView<const float> addend) const;
  // The same, for `count` pixels of one row.
  void FinishPixels(const Workspace& workspace, int64_t sample, int y, int x, int count) const;

 private:
  Epilogue rest_;
  WeightCache& weights_;
  std::string hash_;
};

Routine MakeGemmConv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine);
Routine MakeDepthwiseConv(const ConvLayer& layer, const Machine& machine);
Routine MakeInt8Conv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine);
Routine MakeStemConv(const ConvLayer& layer, const Machine& machine);
Routine MakeWinogradConv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine);

// The bytes that one core keeps close: its second-level cache, less a margin.
int64_t NearCacheBytes();

}  // namespace assay
