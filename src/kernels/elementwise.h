// Element by element: activations, alone or as a layer's epilogue, arithmetic, comparisons, and copies.
#pragma once

#include <array>

#include "kernels/views.h"

namespace assay {

// `output` may be `input`. `residual` is read only if the epilogue has one. NaN stays NaN.
void ApplyEpilogue(const Epilogue& epilogue, Extent extent, MatrixView<const float> input,
                   MatrixView<const float> residual, MatrixView<float> output);

// An input's column stride is 1, or 0 to repeat one value along each row.
void ApplyBinary(BinaryKind kind, Extent extent, MatrixView<const float> a, MatrixView<const float> b,
                 MatrixView<float> output);

// The inputs are as for ApplyBinary.
void ApplyTernary(TernaryKind kind, Extent extent, const std::array<MatrixView<const float>, 3>& inputs,
                  Bounds bounds, MatrixView<float> output);

// Takes any strides. Contiguous rows, fills and transpositions are fast.
void CopyMatrix(Extent extent, MatrixView<const float> from, MatrixView<float> to);

}  // namespace assay
