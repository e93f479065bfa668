#include "backends/cpu/int8_weights.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "kernels/multiply_int8.h"

namespace assay {
namespace {

std::optional<float> StepOf(std::span<const float> weights) {
  constexpr float kRounding = 2e-4F;
  float peak = 0;
  for (const float weight : weights) peak = std::max(peak, std::abs(weight));
  if (peak == 0) return 1;
  for (int integers = 1; integers <= 255; ++integers) {
    const float factor = static_cast<float>(integers) / peak;
    const auto is_level = [&](float weight) {
      return std::abs((weight * factor) - std::rint(weight * factor)) <= kRounding;
    };
    if (std::ranges::all_of(weights, is_level)) return peak / static_cast<float>(integers);
  }
  return std::nullopt;
}

bool Suit(const std::vector<int16_t>& integers, int parts, bool must_be_narrow) {
  for (int part = 0; part < parts; ++part) {
    for (size_t run = 0; run < integers.size(); run += kInt8Run) {
      std::array<int, 4> sums{};  // Positive and negative, for each half of the run.
      for (int i = 0; i < kInt8Run; ++i) {
        const int integer = parts == 1 ? integers[run + i] : PartOf(integers[run + i], part, parts);
        if (integer > INT8_MAX || integer < INT8_MIN) return false;
        sums[(i & 2) + (integer < 0 ? 1 : 0)] += std::abs(integer);
      }
      if (must_be_narrow && std::ranges::max(sums) > kNarrowSum) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<float> FindWeightSteps(const Tensor& weights) {
  std::vector<float> steps;
  for (int64_t channel = 0; channel < weights.shape()[0]; ++channel) {
    const Tensor row = weights.Rows(channel, 1);
    const std::optional<float> step = StepOf(row.values<float>());
    if (!step) return {};
    steps.push_back(*step);
  }
  return steps;
}

std::vector<int16_t> ToIntegers(const Tensor& weights, const std::vector<float>& steps) {
  const Shape& shape = weights.shape();
  const int64_t taps = shape[2] * shape[3];
  const int64_t padded = RoundUp(shape[1], kInt8Run);
  std::vector<int16_t> integers(shape[0] * taps * padded);
  const float* weight = weights.values<float>().data();
  for (int64_t output = 0; output < shape[0]; ++output) {
    const float factor = 1 / steps[output];
    for (int64_t input = 0; input < shape[1]; ++input) {
      for (int64_t tap = 0; tap < taps; ++tap, ++weight)
        integers[(((output * taps) + tap) * padded) + input] =
            static_cast<int16_t>((*weight * factor) + std::copysign(0.5F, *weight));
    }
  }
  return integers;
}

int PartsNeeded(const std::vector<int16_t>& integers) {
  int parts = 1;
  while (!Suit(integers, parts, NeedsNarrowWeights())) ++parts;
  return parts;
}

}  // namespace assay
