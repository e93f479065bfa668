// The INT8 matmul kernel: uint8 inputs times int8 weights, accumulated exactly in int32.
//
// Without VNNI, x86's vpmaddubsw adds pairs of products in 16 bits, which saturate. Widening each pair would
// cost as much as FP32, so two pairs are added first. That is exact if the weights are "narrow": in each run
// of eight, within positions {0, 1, 4, 5} and within {2, 3, 6, 7}, the positive weights sum to at most 128,
// and the negative to at least -128. Wider weights are paired anew, or split into narrow addends.
#pragma once

#include "kernels/run_matmul.h"

namespace assay {

// Whether this processor needs narrow weights.
bool NeedsNarrowWeights();

// A run has two words, each with its own offset. Unless weights must be narrow, they are neighbours.
void MultiplyInt8(const RunMatmul& matmul);

}  // namespace assay
