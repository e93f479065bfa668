// How far apart two tensors are. A NaN, or a difference in shape, is infinitely far.
#pragma once

#include "assay/tensor.h"

namespace assay {

// Returns the largest magnitude among the finite elements.
double PeakOf(const Tensor& tensor);
bool HasNan(const Tensor& tensor);

// Whether the types, the shapes and all the bits are equal.
bool AreIdentical(const Tensor& a, const Tensor& b);

// Returns the largest absolute difference between elements. Equal infinities differ by 0.
double LargestDifference(const Tensor& expected, const Tensor& actual);

// Returns LargestDifference for floats. Integers such as class indices flip at ties, so for integers it
// returns the fraction of elements that differ.
double Discrepancy(const Tensor& expected, const Tensor& actual);

}  // namespace assay
