// The INT8 matmul kernel: uint8 inputs times int8 weights, accumulated exactly in int32.
//
// Without VNNI, x86's vpmaddubsw adds pairs of products in 16 bits, which saturate. Widening each pair would
// cost as much as FP32, so the pairs of a whole run are added first. That is exact if the run is "narrow":
// over the first two bytes of all its words, and likewise over the last two, a column's positive weights sum
// to at most 128, and its negative weights to at least -128. The longer the runs, the faster the kernel.
#pragma once

#include "kernels/run_matmul.h"

namespace assay {

// Whether this processor needs narrow runs.
bool NeedsNarrowWeights();

inline constexpr int kMostRunWords = 4;

// Each word has its own offset. A run has two neighbouring words or, if runs must be narrow, from two to
// kMostRunWords from anywhere.
void MultiplyInt8(const RunMatmul& matmul);

// For inputs and weights that have been widened to int16, which cannot saturate. A run has two words.
void MultiplyInt16(const RunMatmul& matmul);

}  // namespace assay
