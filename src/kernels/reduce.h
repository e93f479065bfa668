// Reductions, softmax and normalisation, over each row or each column of a matrix.
#pragma once

#include "kernels/views.h"

namespace assay {

enum class Over : uint8_t { kEachRow, kEachColumn };

// Writes the first element of each row, or the first row, of `output`.
void Reduce(ReduceKind kind, Over over, Extent extent, MatrixView<const float> input,
            MatrixView<float> output);

void Softmax(Over over, Extent extent, MatrixView<const float> input, MatrixView<float> output);

struct NormParameters {
  float epsilon = 0;
  const float* scale = nullptr;  // One for each column.
  const float* shift = nullptr;
  bool centres = true;
};

void NormalizeRows(const NormParameters& parameters, Extent extent, MatrixView<const float> input,
                   MatrixView<float> output);

}  // namespace assay
