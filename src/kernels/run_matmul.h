// The operands of the matmul kernels for INT8 and BF16, whose instructions sum several products in each
// 32-bit lane.
//
// A row of the left matrix is read in runs of a few 32-bit words, at offsets that are the same for all rows.
// So a convolution reads its window in place, inputs whose weights are all zero are left out, and an input
// may come twice, with its weights split between the two. The sums are stored as they are, for Requantize.
#pragma once

#include <span>

#include "kernels/views.h"

namespace assay {

// A 32-bit sum: an int32 for INT8, and the bits of a float for BF16.
using RawSum = int32_t;

struct RunMatmul {
  std::span<const uint8_t* const> rows;
  std::span<const int32_t> offsets;  // In bytes, from a row to each of its runs, or to each word of each.
  int run_words = 2;                 // See each kernel.
  int width = 0;                     // Of the panel: whole vectors, and at most VectorUnit::panel.
  const std::byte* panel = nullptr;  // [run][its 32-bit words][width][4 bytes]
  // For INT8: the sum of each column's weights, and the zero point, which counts as subtracted from each
  // input.
  const int32_t* weight_sums = nullptr;
  int zero = 0;
  RawSum* sums = nullptr;  // [rows][width], aligned to a cache line.
};

}  // namespace assay
