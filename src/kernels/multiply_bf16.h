// The BF16 matmul kernel: BF16 inputs times BF16 weights, accumulated in FP32.
#pragma once

#include "kernels/run_matmul.h"

namespace assay {

// Whether the processor has AVX-512 BF16. Without it the kernel gives the same sums, more slowly than FP32.
bool HasBf16Instructions();

// A run has two words, each with its own offset.
void MultiplyBf16(const RunMatmul& matmul);

}  // namespace assay
