#include "passes/quantize_weights.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace assay {
namespace {

// One output channel's weights: input `i` and tap `t` is at i * input_stride + t.
struct Filter {
  const float* data;
  int64_t inputs;
  int64_t taps;
  int64_t input_stride;
};

float ScaleOf(const Filter& filter, bool is_narrow) {
  constexpr float kRoundingRoom = 2;  // Each of four weights may round up by a half.
  float largest = 0;
  for (int64_t tap = 0; tap < filter.taps; ++tap) {
    std::array<float, 4> sums{};
    for (int64_t input = 0; input < filter.inputs; ++input) {
      if (!is_narrow || input % kInt8Run == 0) sums = {};
      const float weight = filter.data[(input * filter.input_stride) + tap];
      largest = std::max(largest, sums[(input & 2) + (weight < 0 ? 1 : 0)] += std::abs(weight));
    }
  }
  return std::max(largest / (is_narrow ? kNarrowSum - kRoundingRoom : INT8_MAX), 1e-20F);
}

}  // namespace

QuantizedWeights QuantizeWeights(const Node& layer, const Tensor& weights, std::span<const float> means,
                                 bool is_narrow) {
  const Shape& shape = weights.shape();
  const int axis = layer.op == "Conv" || layer.Int("transB", 0) != 0 ? 0 : 1;
  const int64_t outputs = shape[axis];
  const int64_t inputs = shape[1 - axis];
  const int64_t taps = weights.size() / (outputs * inputs);
  const int64_t groups = layer.Int("group", 1);
  QuantizedWeights result = {Tensor(DataType::kInt8, shape), Tensor(DataType::kFloat32, shape),
                             Tensor(DataType::kFloat32, {outputs}), axis};
  if (layer.op != "ConvTranspose" && std::ssize(means) == inputs * groups) result.drift.resize(outputs);

  const std::span<int8_t> integers = result.integers.values<int8_t>();
  const std::span<float> rounded = result.rounded.values<float>();
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t first = output * (axis == 0 ? inputs : 1) * taps;
    const Filter filter = {&weights.values<float>()[first], inputs, taps, (axis == 0 ? 1 : outputs) * taps};
    const float scale = result.scales.values<float>()[output] =
        ScaleOf(filter, is_narrow && groups == 1 && inputs >= kInt8Run);
    for (int64_t input = 0; input < inputs; ++input) {
      float error = 0;
      for (int64_t at = input * filter.input_stride, end = at + taps; at < end; ++at) {
        const auto integer =
            static_cast<int8_t>((filter.data[at] / scale) + std::copysign(0.5F, filter.data[at]));
        integers[first + at] = integer;
        rounded[first + at] = static_cast<float>(integer) * scale;
        error += rounded[first + at] - filter.data[at];
      }
      if (!result.drift.empty())
        result.drift[output] += error * means[(output / (outputs / groups) * inputs) + input];
    }
  }
  return result;
}

}  // namespace assay
