// Convolution in which each channel has a filter of its own.
//
// Vectors run along the channels, and seven outputs of a row stay in registers: the widths of ImageNet
// models are all multiples of seven. With a common window, each input is loaded once for all of them.
#pragma once

#include "kernels/views.h"

namespace assay {

struct DepthwiseFilter {
  Window window;
  const float* weights = nullptr;  // [channels / lanes, rounded up][1 + taps][lanes]: the bias comes first.
  Activation activation;           // One that IsAppliedInRegisters.
};

// Writes row `y` of the output.
void DepthwiseRow(const ImageView<const float>& input, const DepthwiseFilter& filter, int y,
                  const ImageView<float>& output);

}  // namespace assay
