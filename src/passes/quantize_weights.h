// Quantises one layer's weights to INT8, with a scale for each output channel.
#pragma once

#include <span>

#include "passes/quantization.h"

namespace assay {

struct QuantizedWeights {
  Tensor integers;  // int8, in the weights' shape.
  Tensor rounded;   // The dequantised values: integers * scales.
  Tensor scales;
  int axis = 0;  // Of the output channels.
  // The mean error that rounding adds to each output channel. Empty without the input's channel means.
  std::vector<float> drift;
};

// Whether the layer is a convolution of a picture's few channels, with so large a window that narrow weights
// are worth the bits that they lose.
bool IsLargeStem(const Node& layer, const Shape& weights);

QuantizedWeights QuantizeWeights(const Node& layer, const Tensor& weights, std::span<const float> means,
                                 const Quantization& quantization);

}  // namespace assay
