// Comparing tensors.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "assay/tensor.h"

namespace assay {

inline std::vector<float> FloatsOf(const Tensor& tensor) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  return {floats.values<float>().begin(), floats.values<float>().end()};
}

// The tolerance is a share of the expected peak, or of 1 if that is more. NaN equals only NaN.
inline testing::AssertionResult IsClose(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.type() != expected.type() || actual.shape() != expected.shape()) {
    return testing::AssertionFailure() << NameOf(actual.type()) << ToString(actual.shape()) << " is not "
                                       << NameOf(expected.type()) << ToString(expected.shape());
  }
  const std::vector<float> found = FloatsOf(actual);
  const std::vector<float> wanted = FloatsOf(expected);
  float peak = 1;
  for (const float value : wanted) {
    if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (found[i] == wanted[i] || std::abs(found[i] - wanted[i]) <= tolerance * peak) continue;
    if (std::isnan(found[i]) && std::isnan(wanted[i])) continue;
    return testing::AssertionFailure() << "element " << i << " of " << ToString(actual.shape()) << " is "
                                       << found[i] << ", not " << wanted[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace assay
