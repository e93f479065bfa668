// The algorithms for a ConvOp, and the choice between them.
#pragma once

#include "backends/cpu/routine.h"
#include "kernels/panels.h"

namespace assay {

// Engines store these numbers with their tuning, so a new one goes at the end.
enum class ConvAlgorithm : uint8_t {
  kGemm,
  kInt8,
  kDepthwise,
  kStem,
  kWinograd2,
  kWinograd4,
  kInt8Depthwise,
  kInt8Tiles,
  kBf16,
  kBf16Tiles,
  kInt8Widened,  // To 16 bits, for weights that are far from narrow.
};

constexpr bool IsInt8(ConvAlgorithm algorithm) {
  using enum ConvAlgorithm;
  return algorithm == kInt8 || algorithm == kInt8Depthwise || algorithm == kInt8Tiles ||
         algorithm == kInt8Widened;
}
constexpr bool IsBf16(ConvAlgorithm algorithm) {
  return algorithm == ConvAlgorithm::kBf16 || algorithm == ConvAlgorithm::kBf16Tiles;
}
constexpr bool UsesTiles(ConvAlgorithm algorithm) {
  return algorithm == ConvAlgorithm::kInt8Tiles || algorithm == ConvAlgorithm::kBf16Tiles;
}

// Returns the side of Winograd's output tile, or 1 for a direct convolution.
constexpr int TileSizeOf(ConvAlgorithm algorithm) {
  return algorithm == ConvAlgorithm::kWinograd4 ? 4 : algorithm == ConvAlgorithm::kWinograd2 ? 2 : 1;
}

// Which part of a layer's work is divided between the threads.
enum class Share : uint8_t { kByEstimate, kPixels, kWeights, kNothing };

struct ConvChoice {
  ConvAlgorithm algorithm = ConvAlgorithm::kGemm;
  Share share = Share::kByEstimate;
  int block = 0;  // The most pixels, or Winograd tiles, in one task. 0: estimated.
};

// Whether the choice is valid for the step. It may come from a damaged file, so every field is checked. kGemm
// can run any convolution that FeedPlanesToStems has not changed.
bool CanRun(const ConvChoice& choice, const Step& step);
// Returns the algorithm with the lowest estimated cost in arithmetic and memory traffic.
ConvAlgorithm ChooseAlgorithm(const Step& step, const Machine& machine);
// Returns the choices that are worth timing, starting with ChooseAlgorithm's.
std::vector<ConvChoice> CandidatesFor(const Step& step, const Machine& machine);
Routine MakeConv(const Step& step, const ConvChoice& choice, const Machine& machine, WeightCache& weights);

// Frees the weights of a layer whose routine has been made. Their shape remains.
void ForgetWeights(ConvOp& conv);

bool CanRunAsStem(const Step& step);
// Drops the NCHW-to-NHWC copy before each layer that kStem can run without it. kGemm cannot run it then.
void FeedPlanesToStems(Plan& plan);

// The operands, weight packing and epilogue that the FP32 convolution algorithms share.
class ConvLayer {
 public:
  ConvLayer(const Step& step, WeightCache& weights, ConvAlgorithm algorithm);

  const ConvOp& op;
  const View& input;
  const View& output;
  const View& residual;  // The same as `output` if the layer has no residual.
  // The part of the epilogue that the kernel applies in registers. Finish applies the rest.
  Residual added = Residual::kNone;
  Activation activation;

  // Returns `count` floats that `pack` fills in, cached by the weights, the bias and the name `packing`.
  const float* Packed(const std::string& packing, int64_t count,
                      const std::function<void(Tensor&)>& pack) const;

  // Packs the panels that Multiply reads, then the bias from `first_channel` on. `weights` is a view of the
  // layer's weights: output channels first, then the other axes in the order that the kernel sums them.
  const float* PackedPanels(const Layout& weights, int64_t first_channel, const Panels& panels) const;

  void Finish(Extent extent, MatrixView<float> result, MatrixView<const float> addend) const;
  // Finish, for `count` pixels of one row.
  void FinishPixels(const Workspace& workspace, int64_t sample, int y, int x, int count) const;

 private:
  Epilogue rest_;
  WeightCache& weights_;
  std::string hash_;
};

Routine MakeGemmConv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine);
Routine MakeDepthwiseConv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine);
Routine MakeStemConv(const ConvLayer& layer, const Machine& machine);
Routine MakeWinogradConv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine);
// These two take 8-bit operands as they are.
Routine MakeRunConv(const Step& step, const ConvChoice& choice, const Machine& machine, WeightCache& weights);
Routine MakeInt8DepthwiseConv(const Step& step, const ConvChoice& choice, const Machine& machine,
                              WeightCache& weights);

// Returns the size of one core's L2 cache, less a margin.
int64_t NearCacheBytes();

}  // namespace assay
