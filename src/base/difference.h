// How far apart two tensors are. A NaN, or a difference in shape, is infinitely far.
#pragma once

#include "assay/tensor.h"

namespace assay {

// The largest magnitude among the finite elements.
double PeakOf(const Tensor& tensor);
bool HasNan(const Tensor& tensor);

// In type, in shape, and in every bit.
bool AreIdentical(const Tensor& a, const Tensor& b);

// Equal infinities agree.
double LargestDifference(const Tensor& expected, const Tensor& actual);

// That, for floats. Whole numbers such as class indices flip at ties, so for them it is the share of
// elements that differ.
double Discrepancy(const Tensor& expected, const Tensor& actual);

}  // namespace assay
