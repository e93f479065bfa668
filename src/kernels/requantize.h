// From the raw sums of an INT8 or BF16 layer to its result: scale, bias, residual and activation in FP32, and
// then rounding, if the result is stored in 8 bits.
#pragma once

#include <optional>

#include "kernels/run_matmul.h"

namespace assay {

// A matrix of uint8 if it has `quant`, and otherwise of floats.
struct StoredMatrix {
  std::byte* data = nullptr;
  ptrdiff_t row_bytes = 0;
  std::optional<QuantParams> quant;

  StoredMatrix From(int64_t row, int64_t column) const {
    return {data + (row * row_bytes) + (column * (quant ? 1 : ptrdiff_t{sizeof(float)})), row_bytes, quant};
  }
};

// result = epilogue(sums * input_scale * scales + bias, residual)
struct Requantization {
  Extent extent;
  MatrixView<const RawSum> sums;  // These three are padded to whole vectors.
  const float* scales = nullptr;  // Null: the sums are floats, and are not scaled.
  const float* bias = nullptr;
  float input_scale = 1;
  Epilogue epilogue;
  StoredMatrix residual;
  StoredMatrix result;
};

void Requantize(const Requantization& job);

}  // namespace assay
