// Quantises one layer's weights to INT8, with a scale for each output channel.
#pragma once

#include <span>

#include "graph/graph.h"

namespace assay {

struct QuantizedWeights {
  Tensor integers;  // int8, in the weights' shape.
  Tensor rounded;   // The dequantised values: integers * scales.
  Tensor scales;
  int axis = 0;  // Of the output channels.
  // The mean error that rounding adds to each output channel. Empty without the input's channel means.
  std::vector<float> drift;
};

QuantizedWeights QuantizeWeights(const Node& layer, const Tensor& weights, std::span<const float> means,
                                 bool is_narrow);

}  // namespace assay
