// Arithmetic on pairs of elements, and copying between layouts.
#pragma once

#include "kernels/views.h"

namespace assay {

// An input's column stride is 1, or 0 to repeat one value along each row.
void ApplyBinary(BinaryKind kind, Extent extent, MatrixView<const float> a, MatrixView<const float> b,
                 MatrixView<float> output);

// Takes any strides. Contiguous rows, fills and transpositions are fast.
void CopyMatrix(Extent extent, MatrixView<const float> from, MatrixView<float> to);

}  // namespace assay
