// Which algorithms can run a layer, which is likely to be the fastest, and which are worth timing.
#include <algorithm>
#include <cmath>

#include "backends/cpu/conv.h"
#include "base/arithmetic.h"
#include "kernels/amx.h"
#include "kernels/multiply_int8.h"
#include "kernels/winograd.h"

namespace assay {
namespace {

using enum ConvAlgorithm;

bool IsDepthwise(const Step& step) {
  const int groups = std::get<ConvOp>(step.operation).groups;
  return groups > 1 && groups == step.inputs[0].shape()[1] && groups == step.output.shape()[1];
}

bool CanRunInInt8(const Step& step) {
  constexpr int64_t kMostDepth = 30000;  // So that no sum passes 31 bits.
  const auto& conv = std::get<ConvOp>(step.operation);
  return (step.inputs[0].quant || conv.quantizes_input) && conv.quantized_weights &&
         conv.quantized_weights->IsScaledByRow() &&
         conv.weights.size() / conv.weights.shape()[0] <= kMostDepth;
}

bool CanRunByRuns(ConvAlgorithm algorithm, const Step& step) {
  constexpr int64_t kMostInputs = int64_t{1} << 28;  // So that offsets fit 31 bits.
  const auto& conv = std::get<ConvOp>(step.operation);
  const Layout& input = step.inputs[0].layout;
  if (conv.window.x.pad_before < 0 || ElementCount(input.shape) / input.shape[0] > kMostInputs ||
      !(IsBf16(algorithm) ? step.half : CanRunInInt8(step)))
    return false;
  if (algorithm == kInt8Depthwise) return IsDepthwise(step) && input.IsContiguousAlong(1);
  if (algorithm == kInt8Widened && !NeedsNarrowWeights()) return false;
  return !IsDepthwise(step) && (!UsesTiles(algorithm) || (conv.groups == 1 && HasAmx()));
}

// Returns roughly how many times each run comes, once its weights are split into narrow addends.
double SplitFactorOf(const ConvOp& conv) {
  constexpr int64_t kSample = 1024;
  constexpr double kNarrowMean = 16;
  const Tensor& integers = conv.quantized_weights.value().integers;
  const Tensor some = integers.Reshaped({integers.size()}).Rows(0, std::min(kSample, integers.size()));
  const Tensor floats = some.As(DataType::kFloat32);
  double sum = 0;
  for (const float weight : floats.values<float>()) sum += std::abs(weight);
  return std::max(1.0, sum / static_cast<double>(some.size()) / kNarrowMean);
}

// Returns how many times as many products a cycle as FP32 the algorithm's kernel computes.
double GainOf(ConvAlgorithm algorithm, const ConvOp& conv) {
  if (UsesTiles(algorithm)) return algorithm == kInt8Tiles ? 10 : 6;
  if (algorithm == kInt8) return NeedsNarrowWeights() ? 2.5 / SplitFactorOf(conv) : 3.5;
  return algorithm == kInt8Widened ? 1.7 : algorithm == kBf16 ? 1.6 : 1;
}

// One core's cycles, very roughly.
double EstimateCycles(const Step& step, ConvAlgorithm algorithm, const Machine& machine) {
  constexpr double kProductsPerCycle = 1.7;
  constexpr double kCyclesPerTransformedVector = 6;
  constexpr double kWeightBytesPerCycle = 4;  // From beyond the core's own caches.
  const auto& conv = std::get<ConvOp>(step.operation);
  const int tile_size = TileSizeOf(algorithm);
  const Shape& shape = step.output.shape();
  const auto tiles =
      static_cast<double>(shape[0] * DivideUp(shape[2], tile_size) * DivideUp(shape[3], tile_size));
  const auto inputs = static_cast<double>(step.inputs[0].shape()[1]);
  const auto output_vectors = static_cast<double>(DivideUp(shape[1], machine.unit.lanes));
  const double planes = tile_size == 1 ? 9 : WinogradPlanes(tile_size, conv.window.x.stride);
  const double weight_bytes = IsBf16(algorithm) || algorithm == kInt8Widened ? 2 : IsInt8(algorithm) ? 1 : 4;

  const double arithmetic =
      planes * tiles * inputs * output_vectors / kProductsPerCycle / GainOf(algorithm, conv);
  const double memory =
      planes * inputs * output_vectors * machine.unit.lanes * weight_bytes / kWeightBytesPerCycle;
  const double vectors = std::ceil(inputs / machine.unit.lanes) + output_vectors;
  const double transforms = tile_size == 1 ? 0 : planes * tiles * vectors * kCyclesPerTransformedVector;
  // Prefetching hides most of the lesser of the two.
  return std::max(arithmetic, memory) + (0.3 * std::min(arithmetic, memory)) + transforms;
}

void AddSchedules(ConvAlgorithm algorithm, const Step& step, const Machine& machine,
                  std::vector<ConvChoice>& candidates) {
  const int64_t channels = step.output.shape()[1];
  const int tile_size = TileSizeOf(algorithm);
  const int64_t units = ElementCount(step.output.shape()) / channels / tile_size / tile_size;
  const bool is_gemm = tile_size == 1;
  // Sharing the weights keeps all of a Winograd layer's tiles in memory at once.
  if (is_gemm ? channels > machine.unit.panel : units <= 256)
    candidates.push_back({algorithm, Share::kWeights});
  if (units < machine.threads) return;
  for (const int block : is_gemm ? std::array{24, 96, 384} : std::array{12, 30, 96}) {
    candidates.push_back({algorithm, Share::kPixels, block});
    if (int64_t{block} * machine.threads >= units) break;
  }
}

}  // namespace

bool CanRun(const ConvChoice& choice, const Step& step) {
  constexpr int kLargestBlock = 4096;
  const ConvAlgorithm algorithm = choice.algorithm;
  if (algorithm > kInt8Widened || choice.share > Share::kNothing || choice.block < 0 ||
      choice.block > kLargestBlock)
    return false;
  const auto& conv = std::get<ConvOp>(step.operation);
  if (algorithm == kStem) return CanRunAsStem(step);
  if (IsInt8(algorithm) || IsBf16(algorithm)) return !conv.transposed && CanRunByRuns(algorithm, step);
  if (!step.inputs[0].layout.IsContiguousAlong(1)) return false;
  if (algorithm == kGemm) return true;
  if (conv.transposed) return false;
  if (algorithm == kDepthwise) return IsDepthwise(step);
  const int stride = algorithm == kWinograd2 && conv.window.x.stride == 2 ? 2 : 1;
  const auto fits = [&](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == stride && axis.dilation == 1;
  };
  return conv.groups == 1 && fits(conv.window.y) && fits(conv.window.x);
}

// BF16 comes first, so that an untuned plan, such as the gate's simulation, rounds wherever it may.
ConvAlgorithm ChooseAlgorithm(const Step& step, const Machine& machine) {
  for (const ConvAlgorithm algorithm : {kBf16Tiles, kBf16, kStem, kInt8Depthwise, kDepthwise}) {
    if (CanRun({algorithm}, step)) return algorithm;
  }
  ConvAlgorithm best = kGemm;
  for (const ConvAlgorithm other : {kWinograd2, kWinograd4, kInt8, kInt8Widened, kInt8Tiles}) {
    if (CanRun({other}, step) && EstimateCycles(step, other, machine) < EstimateCycles(step, best, machine))
      best = other;
  }
  return best;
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
  if (estimated == kDepthwise || estimated == kInt8Depthwise) {
    if (step.output.shape()[1] > machine.unit.panel)
      candidates.insert(candidates.end(), {{estimated, Share::kPixels}, {estimated, Share::kWeights}});
    if (estimated == kInt8Depthwise) candidates.push_back({kDepthwise});
    return candidates;
  }
  if (estimated != kStem && CanRunAsStem(step)) candidates.push_back({kStem});

  // The estimates for tiles have not been checked on a processor, so they rule nothing out.
  const ConvAlgorithm yardstick = !UsesTiles(estimated) ? estimated : IsBf16(estimated) ? kBf16 : kInt8;
  const double hopeless = kHopeless * EstimateCycles(step, yardstick, machine);
  for (const ConvAlgorithm algorithm :
       {kInt8Tiles, kInt8, kInt8Widened, kBf16Tiles, kBf16, kGemm, kWinograd2, kWinograd4}) {
    const bool is_float = !IsInt8(algorithm) && !IsBf16(algorithm);
    if (!CanRun({algorithm}, step) || (is_float && estimated == kStem)) continue;
    const bool is_needless = algorithm == kInt8Widened && estimated != kStem &&
                             SplitFactorOf(std::get<ConvOp>(step.operation)) < 1.1;
    if (!is_needless && EstimateCycles(step, algorithm, machine) <= hopeless)
      AddSchedules(algorithm, step, machine, candidates);
  }
  return candidates;
}

}  // namespace assay
