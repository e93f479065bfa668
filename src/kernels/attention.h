// Attention for a block of queries, with scores that never leave the first-level cache.
//
// The keys are taken a few dozen at a time, and each query keeps the peak and the sum of its softmax so far,
// as in FlashAttention. Everything is transposed, so that vectors run along the queries: the softmax then
// needs no sum across a vector, and both products read the keys and the values row by row, as they come.
#pragma once

#include <span>

#include "kernels/views.h"

namespace assay {

struct AttentionMask {
  ScoreMask use;
  MatrixView<const float> values;  // [query][key]
};

// The queries, the masks and the result may have any strides.
struct AttentionBlock {
  int query_count = 0;  // At most VectorUnit::panel.
  int64_t key_count = 0;
  int key_size = 0;
  int value_size = 0;
  float scale = 1;
  bool zeroes_nan = false;  // See AttentionOp.
  MatrixView<const float> queries;
  const float* keys = nullptr;    // [key_count][key_size]
  const float* values = nullptr;  // [key_count][value_size]
  std::span<const AttentionMask> masks;
  MatrixView<float> result;
};

// A whole number of register tiles, of 6 rows or of 8.
inline constexpr int kKeysAtOnce = 72;

// In floats.
constexpr int64_t AttentionScratchSize(int key_size, int value_size, int panel) {
  return int64_t{key_size + value_size + (2 * kKeysAtOnce)} * panel;
}

void Attend(const AttentionBlock& block, float* scratch);

}  // namespace assay
