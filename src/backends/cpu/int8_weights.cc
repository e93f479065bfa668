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
  for (int levels = 1; levels <= 255; ++levels) {
    const float factor = static_cast<float>(levels) / peak;
    const auto is_level = [&](float weight) {
      return std::abs((weight * factor) - std::rint(weight * factor)) <= kRounding;
    };
    if (std::ranges::all_of(weights, is_level)) return peak / static_cast<float>(levels);
  }
  return std::nullopt;
}

bool Suit(const std::vector<int16_t>& levels, int parts, bool must_be_narrow) {
  for (int part = 0; part < parts; ++part) {
    for (size_t run = 0; run < levels.size(); run += kByteRun) {
      std::array<int, 4> sums{};  // Positive and negative, for each half of the run.
      for (int i = 0; i < kByteRun; ++i) {
        const int level = parts == 1 ? levels[run + i] : PartOf(levels[run + i], part, parts);
        if (level > INT8_MAX || level < INT8_MIN) return false;
        sums[(i & 2) + (level < 0 ? 1 : 0)] += std::abs(level);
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

std::vector<int16_t> ToLevels(const Tensor& weights, const std::vector<float>& steps) {
  const Shape& shape = weights.shape();
  const int64_t taps = shape[2] * shape[3];
  const int64_t padded = RoundUp(shape[1], kByteRun);
  std::vector<int16_t> levels(shape[0] * taps * padded);
  const float* weight = weights.values<float>().data();
  for (int64_t output = 0; output < shape[0]; ++output) {
    const float factor = 1 / steps[output];
    for (int64_t input = 0; input < shape[1]; ++input) {
      for (int64_t tap = 0; tap < taps; ++tap, ++weight)
        levels[(((output * taps) + tap) * padded) + input] =
            static_cast<int16_t>((*weight * factor) + std::copysign(0.5F, *weight));
    }
  }
  return levels;
}

int PartsNeeded(const std::vector<int16_t>& levels) {
  int parts = 1;
  while (!Suit(levels, parts, NeedsNarrowWeights())) ++parts;
  return parts;
}

}  // namespace assay
