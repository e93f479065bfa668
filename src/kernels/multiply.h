// The matmul kernel under every convolution, linear layer and Winograd plane.
//
// The right side is one panel: a few vectors of columns, stored row after row, so that it is read in
// order. The left side is never packed. Its rows lie at a stride, or come in segments from a table of
// pointers, which is how a convolution reads each tap's pixel in place.
//
// A tile of results stays in registers: 6 rows x 4 vectors of AVX-512's and NEON's 32, 6 x 2 of AVX2's 16.
#pragma once

#include "kernels/views.h"

namespace assay {

// result = clamp(left * panel + bias + addend)
struct Matmul {
  Extent extent;  // Of the result. At most VectorUnit::panel columns.
  int depth = 0;  // Of one segment.
  int segments = 1;
  MatrixView<const float> left;
  const float* const* table = nullptr;  // [segment][row]. If set, it replaces `left`.
  const float* panel = nullptr;         // [segments * depth][columns, rounded up to whole vectors]
  const float* bias = nullptr;          // Rounded up likewise. Optional.
  MatrixView<const float> addend;       // Optional.
  Bounds bounds;
  MatrixView<float> result;
  // For weights too large to stay cached: fetch what follows the panel while working on it.
  bool prefetch = false;
};

void Multiply(const Matmul& matmul);

}  // namespace assay
