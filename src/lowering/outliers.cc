#include "lowering/outliers.h"

#include <algorithm>
#include <cmath>

#include "base/layout.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// One tensor, and the layers that read it.
class LayerInput {
 public:
  LayerInput(const Graph& graph, const std::vector<const Node*>& layers, const ChannelStatistics& channels,
             bool is_narrow)
      : channels_(channels), is_narrow_(is_narrow) {
    for (const Node* layer : layers) {
      const Tensor& stored = *graph.ConstantOf(layer->inputs[kWeightsOperand]);
      const bool is_by_output = layer->op == "Conv" || layer->Int("transB", 0) != 0;
      weights_.push_back(
          is_by_output ? stored : Materialize(stored, Layout::Dense(stored.shape()).Transposed({1, 0})));
    }
  }

  std::vector<float> Ones() const { return std::vector(channels_.least.size(), 1.0F); }

  std::array<float, 2> RangeAfter(std::span<const float> divisors) const {
    std::array<float, 2> range = {};
    for (size_t i = 0; i < divisors.size(); ++i) {
      range = {std::min(range[0], channels_.least[i] / divisors[i]),
               std::max(range[1], channels_.greatest[i] / divisors[i])};
    }
    return range;
  }

  // Returns the variance that rounding the input, by `step`, and the weights adds to the results, times 12.
  double NoiseAfter(std::span<const float> divisors, double step) const {
    const double weight_steps = is_narrow_ ? 80 : 127;  // From zero to a filter's largest weight, roughly.
    double noise = 0;
    ForEachFilter([&](const float* weights, size_t first, size_t count, int64_t taps) {
      float peak = 0;
      float energy = 0;
      float input_energy = 0;
      for (size_t i = first; i < first + count; ++i) {
        input_energy += channels_.mean_squares[i] / (divisors[i] * divisors[i]);
        for (int64_t tap = 0; tap < taps; ++tap) {
          const float weight = *weights++ * divisors[i];
          peak = std::max(peak, std::abs(weight));
          energy += weight * weight;
        }
      }
      noise += (step * step * energy) +
               (std::pow(peak / weight_steps, 2) * input_energy * static_cast<double>(taps));
    });
    return noise;
  }

  // Returns the divisors with the least noise, if it is under `noise`, which then becomes that. The samples
  // may leave a channel nearly silent, so no peak counts as less than `floor` of the largest.
  std::vector<float> BestDivisors(float floor, double& noise) const {
    std::vector<float> input_peaks = Ones();
    std::vector<float> weight_peaks(input_peaks.size());
    for (size_t i = 0; i < input_peaks.size(); ++i)
      input_peaks[i] = std::max(-channels_.least[i], channels_.greatest[i]);
    ForEachFilter([&](const float* weights, size_t first, size_t count, int64_t taps) {
      for (float& peak : std::span(weight_peaks).subspan(first, count)) {
        for (int64_t tap = 0; tap < taps; ++tap) peak = std::max(peak, std::abs(*weights++));
      }
    });
    for (std::vector<float>* peaks : {&input_peaks, &weight_peaks}) {
      const float largest = std::ranges::max(*peaks);
      if (!(largest > 0) || !std::isfinite(largest)) return {};
      for (float& peak : *peaks) peak = std::max(peak / largest, floor);
    }
    std::vector<float> best;
    std::vector<float> divisors = Ones();
    for (const float strength : {0.35F, 0.5F, 0.65F, 0.8F}) {
      for (size_t i = 0; i < divisors.size(); ++i)
        divisors[i] = std::pow(input_peaks[i], strength) / std::pow(weight_peaks[i], 1 - strength);
      const double found = NoiseAfter(divisors, QuantParamsFor(RangeAfter(divisors)).scale);
      if (found < noise) std::tie(noise, best) = std::pair(found, divisors);
    }
    return best;
  }

 private:
  // Calls visit(weights, first channel, channels, taps) for each output channel.
  template <typename Visit>
  void ForEachFilter(const Visit& visit) const {
    for (const Tensor& weights : weights_) {
      const Shape& shape = weights.shape();
      const int64_t groups = std::ssize(channels_.least) / shape[1];
      const int64_t size = weights.size() / shape[0];
      for (int64_t output = 0; output < shape[0]; ++output)
        visit(&weights.values<float>()[output * size], output / (shape[0] / groups) * shape[1], shape[1],
              size / shape[1]);
    }
  }

  const ChannelStatistics& channels_;
  bool is_narrow_;
  std::vector<Tensor> weights_;  // Output channels first.
};

void TameTokens(const std::string& name, const LayerInput& input, float row_peak,
                Quantization& quantization) {
  constexpr double kLeastGain = 1.5;
  constexpr double kLeastGainByRow = 3;
  constexpr float kEvenRows = 1.5F;  // The most that the tensor's peak exceeds a row's by.
  const std::array<float, 2> whole = input.RangeAfter(input.Ones());
  if (!(row_peak > 0) || !std::isfinite(whole[1] - whole[0])) return;
  double noise = input.NoiseAfter(input.Ones(), QuantParamsFor(whole).scale) / kLeastGain;
  const std::vector<float> divisors = input.BestDivisors(1e-3F, noise);
  // After a GELU most values are tiny, and rounding moves them all one way. That does more harm than the
  // variance says, above all to a token with a low peak, such as ViT's class token.
  const bool is_one_sided = -4 * whole[0] < row_peak;
  const float floor = std::max(is_one_sided ? -4 * whole[0] : 0, row_peak / 16);
  const std::array<float, 2> range = {is_one_sided ? whole[0] / floor : -1, 1};
  if (is_one_sided
          ? whole[1] > kEvenRows * row_peak
          : kLeastGainByRow * input.NoiseAfter(input.Ones(), QuantParamsFor(range).scale * row_peak) <
                noise) {
    quantization.row_floors[name] = floor;
    quantization.ranges[RowScaledName(name)] = range;
  } else if (!divisors.empty()) {
    quantization.smoothing[name] = divisors;
    quantization.ranges[SmoothedName(name)] = input.RangeAfter(divisors);
  } else {
    quantization.ranges[name] = whole;  // A transformer needs its outliers, so they are not clipped.
  }
}

// Returns the tensors from `last` back to an INT8 convolution's result, if only nodes that commute with a
// positive factor lie between, and nothing but `readers` sees any of them. Otherwise returns nothing.
std::vector<ValueId> PathFromConv(const BoundModel& model, const Quantization& quantization, ValueId last,
                                  size_t readers) {
  const Graph& graph = model.fixed;
  for (std::vector<ValueId> path = {last};; readers = 1) {
    const ValueId value = path.back();
    const Node* node = ProducerOf(graph, value);
    if (node == nullptr || ReadersOf(graph, value).size() != readers ||
        std::ranges::count(graph.outputs, value) > 0)
      return {};
    if (node->op == "Conv") {
      const ValueId bias = node->Input(kBiasOperand);
      const bool is_stored = bias == kNoValue || model.graph.ConstantOf(bias) != nullptr;
      return is_stored && quantization.layers.contains(graph.values[value].name) ? path
                                                                                 : std::vector<ValueId>();
    }
    if (node->op != "Relu" && node->op != "LeakyRelu" && node->op != "MaxPool") return {};
    path.push_back(node->inputs[0]);
  }
}

void EqualizeChannels(const Graph& graph, const std::vector<ValueId>& path,
                      const std::vector<const Node*>& readers, const LayerInput& input,
                      Quantization& quantization) {
  constexpr double kLeastGain = 2;
  const double step = QuantParamsFor(quantization.ranges.at(graph.values[path[0]].name)).scale;
  double noise = input.NoiseAfter(input.Ones(), step) / kLeastGain;
  const std::vector<float> divisors = input.BestDivisors(0.02F, noise);
  if (divisors.empty()) return;
  quantization.output_divisors[graph.values[path.back()].name] = divisors;
  for (const Node* reader : readers)
    quantization.input_factors[graph.values[reader->Output()].name] = divisors;
  for (const ValueId value : path) quantization.ranges[graph.values[value].name] = input.RangeAfter(divisors);
}

}  // namespace

void TameOutliers(const BoundModel& model, const Calibration& calibration, Quantization& quantization) {
  constexpr int kFirstWithOptionalBias = 11;  // Of a Gemm.
  const Graph& graph = model.fixed;
  std::map<std::pair<ValueId, bool>, std::vector<const Node*>> readers;
  for (const Node& node : graph.nodes) {
    if (IsHeavy(node) && node.op != "ConvTranspose" &&
        quantization.layers.contains(graph.values[node.Output()].name))
      readers[{node.inputs[0], node.op != "Conv"}].push_back(&node);
  }
  for (const auto& [key, layers] : readers) {
    const auto [tensor, is_product] = key;
    const ChannelStatistics& channels = calibration.channels.at(key);
    // One row for each sample is too few values to know a channel's peak from.
    if (ElementCount(graph.ShapeOf(tensor)) / std::ssize(channels.least) <= model.sample_batch) continue;
    const LayerInput input(graph, layers, channels, quantization.is_narrow);
    if (is_product && graph.opset() >= kFirstWithOptionalBias)
      TameTokens(graph.values[tensor].name, input, channels.mean_row_peak, quantization);
    if (is_product) continue;
    if (const std::vector<ValueId> path = PathFromConv(model, quantization, tensor, layers.size());
        !path.empty())
      EqualizeChannels(graph, path, layers, input, quantization);
  }
}

}  // namespace assay
