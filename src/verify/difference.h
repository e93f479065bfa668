// How far apart two answers are. A NaN, or a difference in shape, is infinitely far.
#pragma once

#include <span>
#include <string>

#include "verify/subject.h"

namespace assay {

// The largest magnitude among the finite elements.
double PeakOf(const Tensor& tensor);
double LargestDifference(const Tensor& expected, const Tensor& actual);
bool HasNan(const Tensor& tensor);

// The worst of one output's differences, over all samples.
struct OutputError {
  std::string output;
  size_t sample = 0;
  double error = 0;
  double allowed = 0;

  bool IsWithin() const { return error <= allowed; }
  double Share() const { return error / allowed; }
};

// Over the output's peak, with 1e-4 allowed; over 1, with 1e-3, for probabilities. Whole numbers such as
// class indices flip at ties, so for them it is the share of elements that differ, with 1e-3 allowed.
OutputError ErrorOf(const Subject& subject, const std::string& output, std::span<const NamedTensors> expected,
                    std::span<const NamedTensors> actual);

// The node that computes the value's numbers, looking through those that only rearrange or cast them.
const Node* SourceOf(const Graph& graph, ValueId value);

}  // namespace assay
