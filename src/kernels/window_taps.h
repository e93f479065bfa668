// Where a pool's window meets the picture.
#pragma once

#include <algorithm>

#include "base/arithmetic.h"
#include "base/operations.h"

namespace assay {

// The taps of one output's window that lie between two positions of the input.
struct TapRange {
  int first = 0;  // A position.
  int count = 0;
};

inline TapRange TapsWithin(const WindowAxis& axis, int output, int low, int end) {
  const int start = axis.Start(output);
  if (start >= low && start + axis.Extent() <= end) return {start, axis.size};
  const int skipped = DivideUp(std::max(0, low - start), axis.dilation);
  const int reached = std::min(axis.size, DivideUp(std::max(0, end - start), axis.dilation));
  return {start + (skipped * axis.dilation), std::max(0, reached - skipped)};
}

}  // namespace assay
