// One layer's weights on 8-bit levels.
#pragma once

#include <span>

#include "graph/graph.h"

namespace assay {

struct QuantizedWeights {
  Tensor integers;  // int8, in the weights' shape.
  Tensor rounded;   // The same, as the floats that they stand for.
  Tensor scales;
  int axis = 0;  // Of the output channels.
  // What rounding adds to each output channel, for inputs of those means. Empty without them.
  std::vector<float> drift;
};

QuantizedWeights QuantizeWeights(const Node& layer, const Tensor& weights, std::span<const float> means,
                                 bool is_narrow);

}  // namespace assay
