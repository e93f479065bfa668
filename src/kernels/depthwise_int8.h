// Depthwise convolution of uint8 pictures, accumulated exactly in int32.
//
// The integer instructions sum neighbouring bytes, and here neighbours are different channels. So a few rows
// are first interleaved, to put one channel's values from each row into one 32-bit word: two rows as int16,
// or four as bytes where the processor has dot products. One instruction then covers that many taps of a
// column of the window.
#pragma once

#include <span>

#include "kernels/run_matmul.h"

namespace assay {

// Returns 2 or 4. The weights of a word are int16 for 2, and int8 for 4.
int DepthwiseRowsInWord();

// One word of the window, for all the output rows that start at the same place within a word.
struct DepthwiseTap {
  int32_t word_row = 0;  // Counted from the word that holds the window's first row.
  int32_t x = 0;
};

struct Int8Depthwise {
  ImageView<const uint8_t> input;  // At most four vectors of channels. It reads as `zero` outside.
  int zero = 0;
  Window window;
  int first_row = 0;  // Of the output.
  int rows = 0;
  int width = 0;
  // For each place within a word at which a window can start, the same number of taps.
  std::span<const DepthwiseTap> taps;
  std::span<const int> tap_counts;   // How many of each place's taps are in use.
  const int32_t* weights = nullptr;  // [vector][taps][lanes]
  const int32_t* weight_sums = nullptr;
  int32_t* scratch = nullptr;  // Of DepthwiseScratchSize words.
  RawSum* sums = nullptr;      // [rows][width][whole vectors], and kDepthwiseSlack pixels more.
};

inline constexpr int kDepthwiseSlack = 8;

int64_t DepthwiseScratchSize(const Window& window, int rows, int width, int lanes);

void ConvolveInt8Depthwise(const Int8Depthwise& job);

}  // namespace assay
