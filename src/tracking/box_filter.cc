#include "tracking/box_filter.h"

#include <cstddef>

namespace assay {
namespace {

// Standard deviations, as shares of the box's side. They are DeepSORT's, which ByteTrack uses.
constexpr double kValueNoise = 1.0 / 20;
constexpr double kRateNoise = 1.0 / 160;
constexpr double kFirstValueNoise = 2 * kValueNoise;
constexpr double kFirstRateNoise = 10 * kRateNoise;

double Squared(double value) { return value * value; }

std::array<double, 4> CentreAndSize(const std::array<float, 4>& box) {
  const std::array<double, 4> wide = {box[0], box[1], box[2], box[3]};
  const auto [left, top, right, bottom] = wide;
  return {(left + right) / 2, (top + bottom) / 2, right - left, bottom - top};
}

}  // namespace

BoxFilter::BoxFilter(const std::array<float, 4>& first) {
  const std::array<double, 4> values = CentreAndSize(first);
  scale_ = {values[2], values[3]};
  for (size_t i = 0; i < values.size(); ++i) {
    coordinates_[i] = {.value = values[i],
                       .value_variance = Squared(kFirstValueNoise * scale_[i % 2]),
                       .rate_variance = Squared(kFirstRateNoise * scale_[i % 2])};
  }
}

void BoxFilter::Predict() {
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    Coordinate& one = coordinates_[i];
    one.value += one.rate;
    one.value_variance += (2 * one.covariance) + one.rate_variance + Squared(kValueNoise * scale_[i % 2]);
    one.covariance += one.rate_variance;
    one.rate_variance += Squared(kRateNoise * scale_[i % 2]);
  }
}

void BoxFilter::Correct(const std::array<float, 4>& seen) {
  const std::array<double, 4> values = CentreAndSize(seen);
  for (size_t i = 0; i < values.size(); ++i) {
    Coordinate& one = coordinates_[i];
    const double variance = one.value_variance + Squared(kValueNoise * scale_[i % 2]);
    const double value_gain = one.value_variance / variance;
    const double rate_gain = one.covariance / variance;
    const double surprise = values[i] - one.value;
    one.value += value_gain * surprise;
    one.rate += rate_gain * surprise;
    one.rate_variance -= rate_gain * one.covariance;
    one.covariance *= 1 - value_gain;
    one.value_variance *= 1 - value_gain;
  }
  scale_ = {values[2], values[3]};
}

void BoxFilter::HoldSize() { coordinates_[2].rate = coordinates_[3].rate = 0; }

std::array<double, 4> BoxFilter::xyxy() const {
  const auto& [x, y, width, height] = coordinates_;
  return {x.value - (width.value / 2), y.value - (height.value / 2), x.value + (width.value / 2),
          y.value + (height.value / 2)};
}

}  // namespace assay
