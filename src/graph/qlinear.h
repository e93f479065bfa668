// The operators that take and give 8-bit tensors: ONNX's QLinearConv and QLinearMatMul, and those that ONNX
// Runtime's quantiser adds in the domain com.microsoft. Each is a float operator on dequantised operands,
// whose result is quantised again.
#pragma once

#include "graph/graph.h"

namespace assay {

// All but `op` are positions among the node's inputs.
struct QLinearForm {
  std::string op;                // The float operator. It has the node's own attributes.
  std::vector<size_t> operands;  // Each is followed by its scale and its zero point.
  size_t result_scale = 0;       // Followed by the zero point. QGemm may omit both, and then gives floats.
  std::optional<size_t> bias;    // int32, scaled by the product of the first two operands' scales.
};

// Returns nullopt for any other node, and for a form that has no float operator, such as channels-last.
std::optional<QLinearForm> QLinearFormOf(const Graph& graph, const Node& node);

}  // namespace assay
