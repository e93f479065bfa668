#include "backends/cpu/conv.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/element_type.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "kernels/elementwise.h"
#include "kernels/winograd.h"

namespace assay {
namespace {

// One core's cycles, very roughly. `tile_size` is 1 for a direct convolution.
double EstimateCycles(const Step& step, int tile_size, const Machine& machine) {
  constexpr double kProductsPerCycle = 1.7;
  constexpr double kCyclesPerTransformedVector = 6;
  constexpr double kWeightBytesPerCycle = 4;  // From beyond the core's own caches.
  const Shape& shape = step.output.shape();
  const auto tiles =
      static_cast<double>(shape[0] * DivideUp(shape[2], tile_size) * DivideUp(shape[3], tile_size));
  const auto inputs = static_cast<double>(step.inputs[0].shape()[1]);
  const auto output_vectors = static_cast<double>(DivideUp(shape[1], machine.unit.lanes));
  const double planes =
      tile_size == 1 ? 9 : WinogradPlanes(tile_size, std::get<ConvOp>(step.operation).window.x.stride);

  const double arithmetic = planes * tiles * inputs * output_vectors / kProductsPerCycle;
  const double memory =
      planes * inputs * output_vectors * machine.unit.lanes * sizeof(float) / kWeightBytesPerCycle;
  const double vectors = std::ceil(inputs / machine.unit.lanes) + output_vectors;
  const double transforms = tile_size == 1 ? 0 : planes * tiles * vectors * kCyclesPerTransformedVector;
  // Prefetching hides most of the lesser of the two.
  return std::max(arithmetic, memory) + (0.3 * std::min(arithmetic, memory)) + transforms;
}

std::string Describe(const ConvOp& conv, std::string_view algorithm) {
  std::string text =
      Format("{} {}x{}", conv.transposed ? "ConvTranspose" : "Conv", conv.window.y.size, conv.window.x.size);
  if (conv.window.x.stride > 1) text += Format("/{}", conv.window.x.stride);
  text += Format(" {}", algorithm);
  if (conv.epilogue.residual == Residual::kBeforeActivation) text += " +add";
  if (conv.epilogue.activation.kind != Activation::kNone)
    text += Format(" +{}", NameOf(conv.epilogue.activation));
  if (conv.epilogue.residual == Residual::kAfterActivation) text += " +add";
  return text;
}

Routine MakeByAlgorithm(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine) {
  if (choice.algorithm == ConvAlgorithm::kGemm) return MakeGemmConv(layer, choice, machine);
  if (choice.algorithm == ConvAlgorithm::kDepthwise) return MakeDepthwiseConv(layer, choice, machine);
  if (choice.algorithm == ConvAlgorithm::kInt8) return MakeInt8Conv(layer, choice, machine);
  if (choice.algorithm == ConvAlgorithm::kStem) return MakeStemConv(layer, machine);
  return MakeWinogradConv(layer, choice, machine);
}

// Whether the step is one row times so few weights, as in a small policy, that waking a thread would take
// longer.
bool IsTinyProduct(const Step& step) {
  constexpr int64_t kMostWeights = 32 << 10;
  const Shape& output = step.output.shape();
  return ElementCount(output) == output[1] && std::get<ConvOp>(step.operation).weights.size() <= kMostWeights;
}

}  // namespace

bool CanRun(const ConvChoice& choice, const Step& step) {
  constexpr int kLargestBlock = 4096;
  const ConvAlgorithm algorithm = choice.algorithm;
  if (algorithm > ConvAlgorithm::kWinograd4 || choice.share > Share::kNothing || choice.block < 0 ||
      choice.block > kLargestBlock)
    return false;
  const auto& conv = std::get<ConvOp>(step.operation);
  if (algorithm == ConvAlgorithm::kStem) return CanRunAsStem(step);
  if (!step.inputs[0].layout.IsContiguousAlong(1)) return false;
  if (algorithm == ConvAlgorithm::kGemm) return true;
  if (algorithm == ConvAlgorithm::kInt8) return conv.weight_parts > 0;
  if (conv.transposed) return false;
  if (algorithm == ConvAlgorithm::kDepthwise) {
    return conv.groups > 1 && conv.groups == step.inputs[0].shape()[1] &&
           conv.groups == step.output.shape()[1];
  }
  const int stride = algorithm == ConvAlgorithm::kWinograd2 && conv.window.x.stride == 2 ? 2 : 1;
  const auto fits = [&](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == stride && axis.dilation == 1;
  };
  return conv.groups == 1 && fits(conv.window.y) && fits(conv.window.x);
}

ConvAlgorithm ChooseAlgorithm(const Step& step, const Machine& machine) {
  if (CanRunAsStem(step)) return ConvAlgorithm::kStem;
  if (CanRun({ConvAlgorithm::kDepthwise}, step)) return ConvAlgorithm::kDepthwise;
  ConvAlgorithm best = ConvAlgorithm::kGemm;
  for (const ConvAlgorithm other : {ConvAlgorithm::kWinograd2, ConvAlgorithm::kWinograd4}) {
    if (CanRun({other}, step) &&
        EstimateCycles(step, TileSizeOf(other), machine) < EstimateCycles(step, TileSizeOf(best), machine))
      best = other;
  }
  const bool gains = std::get<ConvOp>(step.operation).weight_parts == 1 && best != ConvAlgorithm::kWinograd4;
  return gains && CanRun({ConvAlgorithm::kInt8}, step) ? ConvAlgorithm::kInt8 : best;
}

std::vector<ConvChoice> CandidatesFor(const Step& step, const Machine& machine) {
  constexpr double kHopeless = 1.7;  // Times the best estimate.
  constexpr double kSmallFlops = 3e6;
  const ConvAlgorithm estimated = ChooseAlgorithm(step, machine);
  std::vector<ConvChoice> candidates = {{estimated}};
  // Large weights need every core's cache, though a moment's noise while they are timed may say otherwise.
  const bool has_few_weights =
      std::get<ConvOp>(step.operation).weights.size() * int64_t{sizeof(float)} < NearCacheBytes() / 4;
  if (machine.threads > 1 && FlopsOf(step) < kSmallFlops && has_few_weights)
    candidates.push_back({estimated, Share::kNothing});
  if (estimated == ConvAlgorithm::kDepthwise && step.output.shape()[1] > machine.unit.panel)
    candidates.insert(candidates.end(), {{estimated, Share::kPixels}, {estimated, Share::kWeights}});
  if (estimated == ConvAlgorithm::kDepthwise || estimated == ConvAlgorithm::kStem) return candidates;

  const auto cycles = [&](ConvAlgorithm algorithm) {
    constexpr double kInt8Cost = 0.6;
    const double factor =
        algorithm == ConvAlgorithm::kInt8 ? kInt8Cost * std::get<ConvOp>(step.operation).weight_parts : 1;
    return factor * EstimateCycles(step, TileSizeOf(algorithm), machine);
  };
  const int64_t pixels = ElementCount(step.output.shape()) / step.output.shape()[1];
  for (const ConvAlgorithm algorithm :
       {ConvAlgorithm::kInt8, ConvAlgorithm::kGemm, ConvAlgorithm::kWinograd2, ConvAlgorithm::kWinograd4}) {
    if (algorithm != estimated &&
        (!CanRun({algorithm}, step) || cycles(algorithm) > kHopeless * cycles(estimated)))
      continue;
    const int64_t units = pixels / TileSizeOf(algorithm) / TileSizeOf(algorithm);
    const bool is_gemm = TileSizeOf(algorithm) == 1;
    // Sharing the weights keeps all of a Winograd layer's tiles in memory at once.
    if (is_gemm ? step.output.shape()[1] > machine.unit.panel : units <= 256)
      candidates.push_back({algorithm, Share::kWeights});
    if (units < machine.threads) continue;
    for (const int block : is_gemm ? std::array{24, 96, 384} : std::array{12, 30, 96}) {
      candidates.push_back({algorithm, Share::kPixels, block});
      if (int64_t{block} * machine.threads >= units) break;
    }
  }
  return candidates;
}

Routine MakeConv(const Step& step, const ConvChoice& choice, const Machine& machine, WeightCache& weights) {
  Expect(CanRun(choice, step), "an algorithm that fits the layer");
  const ConvLayer layer(step, weights, choice.algorithm);
  const bool is_alone =
      choice.share == Share::kNothing || (choice.share == Share::kByEstimate && IsTinyProduct(step));
  const Machine used = {machine.unit, is_alone ? 1 : machine.threads};
  Routine routine = MakeByAlgorithm(layer, choice, used);
  routine.description = Describe(layer.op, routine.description);
  if (is_alone) {
    routine.run = [run = routine.run](const Workspace& workspace) {
      workspace.team.Alone([&] { run(workspace); });
    };
  }
  return routine;
}

void ForgetWeights(ConvOp& conv) {
  conv.weights = Tensor(DataType::kFloat32, conv.weights.shape(), nullptr);
  conv.quantized_weights.reset();
  ReturnFreedMemory(conv.weights.size() * sizeof(float));
}

ConvLayer::ConvLayer(const Step& step, WeightCache& weights, ConvAlgorithm algorithm)
    : op(std::get<ConvOp>(step.operation)),
      input(step.inputs[0]),
      output(step.output),
      residual(op.epilogue.residual == Residual::kNone ? step.output : step.inputs[1]),
      rest_(op.epilogue),
      weights_(weights),
      hash_(Format("{} {} {}", HashOf(BytesOf(op.weights)), HashOf(BytesOf(op.bias)),
                   ToString(op.weights.shape()))) {
  const bool is_gemm = algorithm == ConvAlgorithm::kGemm;
  const bool is_int8 = algorithm == ConvAlgorithm::kInt8;
  if (rest_.residual == Residual::kBeforeActivation) {
    if (!is_gemm && !is_int8) return;
    added = std::exchange(rest_.residual, Residual::kNone);
  }
  if (is_int8 ? rest_.activation.kind != Activation::kClamp : !IsAppliedInRegisters(rest_.activation)) return;
  activation = std::exchange(rest_.activation, {});
  if (is_gemm && rest_.residual == Residual::kAfterActivation)
    added = std::exchange(rest_.residual, Residual::kNone);
}

const float* ConvLayer::Packed(const std::string& packing, int64_t count,
                               const std::function<void(Tensor&)>& pack) const {
  return weights_.Get(Format("{} {}", hash_, packing), count, pack);
}

const float* ConvLayer::PackedPanels(const Layout& weights, int64_t first_channel,
                                     const Panels& panels) const {
  const int64_t depth = ElementCount(weights.shape) / weights.shape[0];
  const std::string packing = Format("panels {} {} {} {}", first_channel, ToString(weights.shape),
                                     ToString(weights.strides), weights.offset);
  return Packed(packing, (depth + 1) * panels.padded_columns(), [&](Tensor& packed) {
    for (int panel = 0; depth > 0 && panel < panels.count(); ++panel) {
      const Layout from = weights.Sliced(0, panels.First(panel), panels.Columns(panel));
      const Shape padded = {panels.Width(panel), from.shape[1], from.shape[2], from.shape[3]};
      CopyElements(op.weights, from, packed,
                   {from.shape, Layout::Dense(padded, {1, 2, 3, 0}).strides, panels.Offset(panel, depth)});
    }
    std::ranges::copy(op.bias.values<float>().subspan(first_channel, weights.shape[0]),
                      &packed.values<float>()[depth * panels.padded_columns()]);
  });
}

void ConvLayer::Finish(Extent extent, MatrixView<float> result, MatrixView<const float> addend) const {
  if (rest_ != Epilogue{}) ApplyEpilogue(rest_, extent, {result.data, result.row_stride}, addend, result);
}

void ConvLayer::FinishPixels(const Workspace& workspace, int64_t sample, int y, int x, int count) const {
  if (rest_ == Epilogue{}) return;
  const auto result = workspace.Image<float>(output, sample);
  const auto addend = workspace.Image<const float>(residual, sample);
  Finish({count, result.channels}, {result.At(y, x), result.pixel_stride},
         {addend.At(y, x), addend.pixel_stride});
}

int64_t NearCacheBytes() {
  constexpr int64_t kLeastCommon = 512 << 10;  // Arm systems often do not say.
  static const int64_t kReported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return (kReported > 0 ? kReported : kLeastCommon) * 3 / 4;
}

}  // namespace assay
