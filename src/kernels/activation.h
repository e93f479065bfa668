// Activations, alone or as the epilogue of a layer whose result is still in the cache.
#pragma once

#include "kernels/views.h"

namespace assay {

// `output` may be `input`. `residual` is read only if the epilogue has one. NaN stays NaN.
void ApplyEpilogue(const Epilogue& epilogue, Extent extent, MatrixView<const float> input,
                   MatrixView<const float> residual, MatrixView<float> output);

}  // namespace assay
