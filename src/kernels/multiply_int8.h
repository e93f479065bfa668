// The INT8 matmul kernel: uint8 inputs times int8 weights, accumulated exactly in int32.
//
// Without VNNI, x86's vpmaddubsw adds pairs of products in 16 bits, which saturate. Widening each pair would
// cost as much as FP32, so two pairs are added first. That is exact if the weights are "narrow": in each run
// of eight, within positions {0, 1, 4, 5} and within {2, 3, 6, 7}, the positive weights sum to at most 128,
// and the negative to at least -128. Wider weights are split into several narrow addends.
#pragma once

#include "kernels/views.h"

namespace assay {

// Whether this processor needs narrow weights.
bool NeedsNarrowWeights();

// result = clamp((start + left * panel) * scale + bias + addend)
struct Int8Matmul {
  Extent extent;  // At most VectorUnit::panel columns.
  int depth = 0;  // Of one segment. A multiple of kInt8Run.
  int segments = 1;
  const uint8_t* const* rows = nullptr;
  const ptrdiff_t* offsets = nullptr;  // From a row to each of its segments.
  const int8_t* panel = nullptr;       // [segments * depth / 4][columns, rounded up to whole vectors][4]
  const int32_t* start = nullptr;      // `start`, `scale` and `bias` are padded to whole vectors too.
  const float* scale = nullptr;
  const float* bias = nullptr;
  MatrixView<const float> addend;  // Optional.
  Bounds bounds;
  MatrixView<float> result;
};

void MultiplyInt8(const Int8Matmul& matmul);

// Quantises a float matrix to uint8, rounding to nearest and saturating.
void QuantizeRows(QuantParams quant, Extent extent, MatrixView<const float> from, MatrixView<uint8_t> to);

}  // namespace assay
