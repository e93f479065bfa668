#include "lowering/outliers.h"

#include <algorithm>
#include <cmath>

#include "base/layout.h"

namespace assay {
namespace {

// The weights of all the products that read one tensor, each as [outputs][inputs].
using Readers = std::vector<Tensor>;

std::array<float, 2> RangeAfter(const ChannelStatistics& channels, std::span<const float> divisors) {
  std::array<float, 2> range = {};
  for (size_t i = 0; i < divisors.size(); ++i) {
    range = {std::min(range[0], channels.least[i] / divisors[i]),
             std::max(range[1], channels.greatest[i] / divisors[i])};
  }
  return range;
}

// Returns the variance that rounding the input and the weights adds to the products' results, times 12.
double NoiseAfter(const ChannelStatistics& channels, const Readers& readers, std::span<const float> divisors,
                  double step, bool is_narrow) {
  const double weight_steps = is_narrow ? 80 : 127;  // From zero to a row's largest weight, roughly.
  double input_energy = 0;
  for (size_t i = 0; i < divisors.size(); ++i) input_energy += channels.mean_squares[i] / (divisors[i] * divisors[i]);
  double noise = 0;
  for (const Tensor& weights : readers) {
    const float* row = weights.values<float>().data();
    for (int64_t output = 0; output < weights.shape()[0]; ++output, row += divisors.size()) {
      float peak = 0;
      float energy = 0;
      for (size_t i = 0; i < divisors.size(); ++i) {
        const float weight = row[i] * divisors[i];
        peak = std::max(peak, std::abs(weight));
        energy += weight * weight;
      }
      noise += (step * step * energy) + (std::pow(peak / weight_steps, 2) * input_energy);
    }
  }
  return noise;
}

struct Smoothing {
  std::vector<float> divisors;  // Empty if no strength is worth it.
  double noise = 0;
};

Smoothing BestSmoothing(const ChannelStatistics& channels, const Readers& readers, bool is_narrow) {
  constexpr double kLeastGain = 1.5;
  constexpr float kFloor = 1e-3F;  // Of the largest peak. The samples may leave a channel nearly silent.
  const size_t count = channels.least.size();
  std::vector<float> input_peaks(count);
  std::vector<float> weight_peaks(count);
  for (size_t i = 0; i < count; ++i) input_peaks[i] = std::max(-channels.least[i], channels.greatest[i]);
  for (const Tensor& weights : readers) {
    for (size_t i = 0; const float weight : weights.values<float>()) {
      weight_peaks[i] = std::max(weight_peaks[i], std::abs(weight));
      i = i + 1 == count ? 0 : i + 1;
    }
  }
  for (std::vector<float>* peaks : {&input_peaks, &weight_peaks}) {
    const float largest = std::ranges::max(*peaks);
    if (!(largest > 0) || !std::isfinite(largest)) return {};
    for (float& peak : *peaks) peak = std::max(peak / largest, kFloor);
  }
  std::vector<float> divisors(count, 1.0F);
  const auto noise_now = [&] {
    return NoiseAfter(channels, readers, divisors, QuantParamsFor(RangeAfter(channels, divisors)).scale, is_narrow);
  };
  const double plain = noise_now();
  Smoothing best = {.noise = plain};
  for (const float strength : {0.35F, 0.5F, 0.65F, 0.8F}) {
    for (size_t i = 0; i < count; ++i)
      divisors[i] = std::pow(input_peaks[i], strength) / std::pow(weight_peaks[i], 1 - strength);
    if (const double noise = noise_now(); noise < std::min(best.noise, plain / kLeastGain)) best = {divisors, noise};
  }
  return best;
}

void Tame(const std::string& name, const ChannelStatistics& channels, const Readers& readers,
          Quantization& quantization) {
  constexpr double kLeastGainByRow = 3;
  constexpr float kEvenRows = 1.5F;  // The most that the tensor's peak exceeds a row's by.
  const Smoothing smoothing = BestSmoothing(channels, readers, quantization.is_narrow);
  const std::vector<float> ones(channels.least.size(), 1.0F);
  const std::array<float, 2> whole = RangeAfter(channels, ones);
  const float row_peak = channels.mean_row_peak;
  if (!(row_peak > 0) || !std::isfinite(whole[1] - whole[0])) return;
  // After a GELU most values are tiny, and rounding moves them all one way. That does more harm than the
  // variance says, above all to a token with a low peak, such as ViT's class token.
  const bool is_one_sided = -4 * whole[0] < row_peak;
  const float floor = std::max(is_one_sided ? -4 * whole[0] : 0, row_peak / 16);
  const std::array<float, 2> range = {is_one_sided ? whole[0] / floor : -1, 1};
  const double noise = NoiseAfter(channels, readers, ones, QuantParamsFor(range).scale * row_peak, quantization.is_narrow);
  if (is_one_sided ? whole[1] > kEvenRows * row_peak : kLeastGainByRow * noise < smoothing.noise) {
    quantization.row_floors[name] = floor;
    quantization.ranges[RowScaledName(name)] = range;
  } else if (!smoothing.divisors.empty()) {
    quantization.smoothing[name] = smoothing.divisors;
    quantization.ranges[SmoothedName(name)] = RangeAfter(channels, smoothing.divisors);
  } else {
    quantization.ranges[name] = whole;  // A transformer needs its outliers, so they are not clipped.
  }
}

}  // namespace

void TameOutliers(const BoundModel& model, const Calibration& calibration, Quantization& quantization) {
  const Graph& graph = model.fixed;
  std::map<ValueId, std::vector<const Node*>> products;
  for (const Node& node : graph.nodes) {
    if ((node.op != "Gemm" && node.op != "MatMul") || !quantization.layers.contains(graph.values[node.Output()].name))
      continue;
    // Before opset 11 a Gemm cannot be without its bias. One row for each sample is too few values to know a channel's peak from.
    const Shape& shape = graph.ShapeOf(node.inputs[0]);
    if (graph.opset() >= 11 && ElementCount(shape) / shape.back() > model.sample_batch) products[node.inputs[0]].push_back(&node);
  }
  for (const auto& [input, nodes] : products) {
    Readers readers;
    for (const Node* node : nodes) {
      const Tensor& stored = *graph.ConstantOf(node->inputs[kWeightsOperand]);
      const AxisOrder order = node->Int("transB", 0) != 0 ? AxisOrder{0, 1} : AxisOrder{1, 0};
      readers.push_back(Materialize(stored, Layout::Dense(stored.shape()).Transposed(order)));
    }
    Tame(graph.values[input].name, calibration.channels.at({input, true}), readers, quantization);
  }
}

}  // namespace assay
