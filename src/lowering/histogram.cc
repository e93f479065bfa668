#include "lowering/calibration.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/convert.h"

namespace assay {

// The loop has no branch: after a ReLU, half the values are zero, at random. Neighbours are often alike, and
// counting them in different copies keeps one from waiting for the other.
void Histogram::Add(std::span<const float> values) {
  constexpr size_t kPiece = 4096;
  for (size_t first = 0; first < values.size(); first += kPiece) {
    const std::span<const float> piece = values.subspan(first, std::min(kPiece, values.size() - first));
    for (size_t i = 0; i < piece.size(); ++i)
      ++counts_[((std::bit_cast<uint32_t>(piece[i]) >> kDroppedBits) * kCopies) + (i % kCopies)];
    Bounds extremes = ExtremesWithZero({1, std::ssize(piece)}, {piece.data()});
    if (std::isinf(extremes.low) || std::isinf(extremes.high)) {
      extremes = {0, 0};
      for (const float value : piece) {
        if (std::isfinite(value)) extremes = {std::min(extremes.low, value), std::max(extremes.high, value)};
      }
    }
    least_ = std::min(least_, extremes.low);
    greatest_ = std::max(greatest_, extremes.high);
  }
}

std::vector<Histogram::Bin> Histogram::Bins() const {
  std::vector<Bin> bins;
  for (uint32_t i = 0; i < counts_.size() / kCopies; ++i) {
    const auto start = std::bit_cast<float>(i << kDroppedBits);
    const auto middle = std::bit_cast<float>((i << kDroppedBits) | (1U << (kDroppedBits - 1)));
    const auto copies = std::span(counts_).subspan(i * kCopies, kCopies);
    const int64_t count = std::reduce(copies.begin(), copies.end());
    // Zero is exact in any range.
    if (count > 0 && start != 0 && std::isfinite(start))
      bins.push_back({std::clamp(middle, least_, greatest_), static_cast<double>(count)});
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

double Histogram::RelativeError(std::array<float, 2> range) const {
  const double step = QuantParamsFor(range).scale;
  double error = 0;
  double all = 0;
  for (const auto& [value, count] : Bins()) {
    const double beyond = value - std::clamp(value, range[0], range[1]);
    error += count * (std::min(step * step / 12, double{value} * value) + (beyond * beyond));
    all += count * value * value;
  }
  return all > 0 ? error / all : 0;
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
