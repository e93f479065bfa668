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

// result = activation(left * panel + bias + addend), or with `adds_last`, activation(left * panel + bias) +
// addend
struct Matmul {
  Extent extent;  // Of the result. At most VectorUnit::panel columns.
  int depth = 0;  // Of one segment.
  int segments = 1;
  MatrixView<const float> left;
  const float* const* table = nullptr;  // [segment][row]. If set, it replaces `left`.
  const float* panel = nullptr;         // [segments * depth][columns, rounded up to whole vectors]
  const float* bias = nullptr;          // Rounded up likewise. Optional.
  MatrixView<const float> addend;       // Optional.
  bool adds_last = false;
  Activation activation;  // One that IsAppliedInRegisters.
  MatrixView<float> result;
  // For weights that are not cached: fetch what follows the panel while working on it.
  bool prefetch = false;
  // For operands that are not cached: fetch each tile's rows while working on the tile before.
  bool prefetch_left = false;
  bool prefetch_result = false;
};

void Multiply(const Matmul& matmul);

}  // namespace assay
