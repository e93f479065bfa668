#include "base/difference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/element_type.h"
#include "base/operations.h"

namespace assay {
namespace {

double ShareDiffering(const Tensor& expected, const Tensor& actual) {
  if (expected.shape() != actual.shape()) return kInfinity;
  const Tensor left = expected.As(DataType::kInt64);
  const Tensor right = actual.As(DataType::kInt64);
  const double count =
      std::inner_product(left.values<int64_t>().begin(), left.values<int64_t>().end(),
                         right.values<int64_t>().begin(), 0.0, std::plus(), std::not_equal_to());
  return count / static_cast<double>(std::max<int64_t>(1, left.size()));
}

}  // namespace

double PeakOf(const Tensor& tensor) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  float peak = 0;
  for (const float value : floats.values<float>()) {
    if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
  }
  return peak;
}

bool AreIdentical(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && a.shape() == b.shape() && std::ranges::equal(a.bytes(), b.bytes());
}

double LargestDifference(const Tensor& expected, const Tensor& actual) {
  if (expected.shape() != actual.shape()) return kInfinity;
  const Tensor left = expected.As(DataType::kFloat32);
  const Tensor right = actual.As(DataType::kFloat32);
  const float* other = right.values<float>().data();
  float largest = 0;
  for (const float value : left.values<float>()) {
    const float difference = value == *other ? 0 : std::abs(value - *other);
    if (std::isnan(difference)) return kInfinity;
    largest = std::max(largest, difference);
    ++other;
  }
  return largest;
}

bool HasNan(const Tensor& tensor) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  return std::ranges::any_of(floats.values<float>(), [](float value) { return std::isnan(value); });
}

double Discrepancy(const Tensor& expected, const Tensor& actual) {
  return IsFloat(expected.type()) ? LargestDifference(expected, actual) : ShareDiffering(expected, actual);
}

}  // namespace assay
