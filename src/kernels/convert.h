// Between floats, 8-bit integers and BF16. Each takes any strides, and is fast where columns are contiguous.
#pragma once

#include "kernels/views.h"

namespace assay {

// Exactly as ONNX's QuantizeLinear: halves go to even, and the rest saturates. NaN gives 0.
void QuantizeRows(QuantParams quant, Extent extent, MatrixView<const float> from, MatrixView<uint8_t> to);
void DequantizeRows(QuantParams quant, Extent extent, MatrixView<const uint8_t> from, MatrixView<float> to);

// Halves go to even.
void RoundRowsToBf16(Extent extent, MatrixView<const float> from, MatrixView<uint16_t> to);

// Returns the least and the greatest of the values and 0. NaN is left out.
Bounds ExtremesWithZero(Extent extent, MatrixView<const float> values);

}  // namespace assay
