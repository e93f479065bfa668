// A model's first convolution, on a few planes of input.
//
// So few channels leave Multiply too little depth to pay for its table of pointers. Here the pixels of a
// register tile lie at distances that are known when compiling, so each product is one instruction.
#pragma once

#include "kernels/views.h"

namespace assay {

inline constexpr int kFewestStemPixels = 16;

// One row of the output, for one panel of its channels.
struct StemRow {
  MatrixView<const float> lines;  // For each channel and each row of taps, the input's row with its padding.
  int line_count = 0;
  int taps = 0;                  // Along a line.
  int stride = 1;                // 1 or 2.
  const float* panel = nullptr;  // [line][tap][columns, rounded up to whole vectors]
  const float* bias = nullptr;   // Rounded up likewise.
  Activation activation;         // One that IsAppliedInRegisters.
  Extent extent;                 // At least kFewestStemPixels rows, and at most VectorUnit::panel columns.
  MatrixView<float> result;
};

void ConvolveStem(const StemRow& row);

}  // namespace assay
