// Products of unsigned 8-bit inputs and signed 8-bit weights, summed exactly.
//
// Without a dot-product instruction, x86 multiplies pairs of bytes into 16 bits, which saturate. Widening
// each pair costs as much as FP32 does, so two pairs are added first. That is exact if the weights are
// narrow: in each run of eight, neither those at 0, 1, 4 and 5 nor those at 2, 3, 6 and 7 have positive or
// negative parts that sum to more than 128. Wider weights are stored as a sum of several narrow ones.
#pragma once

#include "kernels/views.h"

namespace assay {

// Whether this processor needs narrow weights.
bool NeedsNarrowWeights();

// result = clamp((start + left * panel) * scale + bias + addend)
struct Int8Matmul {
  Extent extent;  // At most VectorUnit::panel columns.
  int depth = 0;  // Of one segment, in a multiple of kInt8Run.
  int segments = 1;
  const uint8_t* const* rows = nullptr;
  const ptrdiff_t* offsets = nullptr;  // From a row to each of its segments.
  const int8_t* panel = nullptr;       // [segments * depth / 4][columns, rounded up to whole vectors][4]
  const int32_t* start = nullptr;      // These three are rounded up likewise.
  const float* scale = nullptr;
  const float* bias = nullptr;
  MatrixView<const float> addend;  // Optional.
  Bounds bounds;
  MatrixView<float> result;
};

void MultiplyInt8(const Int8Matmul& matmul);

// Each value as its nearest level.
void QuantizeRows(QuantParams quant, Extent extent, MatrixView<const float> from, MatrixView<uint8_t> to);

}  // namespace assay
