#include "lowering/calibration.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace assay {

void Histogram::Add(std::span<const float> values) {
  float least = least_;
  float greatest = greatest_;
  for (const float value : values) {
    if (value == 0 || !std::isfinite(value)) continue;  // Zero is a level in any range.
    ++counts_[std::bit_cast<uint32_t>(value) >> kDroppedBits];
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  least_ = least;
  greatest_ = greatest;
}

std::vector<Histogram::Bin> Histogram::Bins() const {
  std::vector<Bin> bins;
  for (uint32_t i = 0; i < counts_.size(); ++i) {
    const auto middle = std::bit_cast<float>((i << kDroppedBits) | (1U << (kDroppedBits - 1)));
    if (counts_[i] > 0)
      bins.push_back({std::clamp(middle, least_, greatest_), static_cast<double>(counts_[i])});
  }
  return bins;
}

std::array<float, 2> Histogram::LeastErrorRange(bool is_symmetric) const {
  // The largest values are often those that say an object is there, so their error counts for more.
  constexpr double kClippingWeight = 4;
  constexpr int kTrials = 50;
  const std::vector<Bin> bins = Bins();
  const auto error_of = [&](std::array<float, 2> range) {
    const double step =
        is_symmetric ? std::max(-range[0], range[1]) / 127.0 : (double{range[1]} - range[0]) / 255;
    double sum = 0;
    for (const auto& [value, count] : bins) {
      const double beyond = value - std::clamp(value, range[0], range[1]);
      sum +=
          count * (std::min(step * step / 12, double{value} * value) + (kClippingWeight * beyond * beyond));
    }
    return sum;
  };
  std::array<float, 2> best = Extremes();
  double least = error_of(best);
  const int further_end = -least_ > greatest_ ? 0 : 1;
  for (const int end : is_symmetric ? std::vector{further_end} : std::vector{1, 0}) {
    std::array<float, 2> range = best;
    for (int trial = 0; trial < kTrials; ++trial) {
      range[end] *= 0.96F;
      // One scale serves both ends, so it shrinks only if neither lies further out.
      if (is_symmetric)
        range[1 - end] = std::clamp(range[1 - end], -std::abs(range[end]), std::abs(range[end]));
      if (const double error = error_of(range); error < least) {
        least = error;
        best = range;
      }
    }
  }
  return best;
}

double Histogram::ShareOutside(std::array<float, 2> range) const {
  double outside = 0;
  double all = 0;
  for (const auto& [value, count] : Bins()) {
    all += count;
    if (value < range[0] || value > range[1]) outside += count;
  }
  return all > 0 ? outside / all : 0;
}

}  // namespace assay
