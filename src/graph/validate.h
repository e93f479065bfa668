// The checks of operand shapes that ONNX's shape inference leaves out.
//
// A model can pass onnx.checker with a bias longer than its channels. Our kernels trust shapes, so
// whatever they index by is checked here. Shapes that are not known yet pass. Weights that could
// fit no input at all are a kFailedCheck error.
#pragma once

#include <string>

#include "graph/graph.h"

namespace assay {

// Call this before the node's output shapes are inferred.
void ValidateOperands(const Graph& graph, const Node& node);
// Call this after they are inferred.
void ValidateOutputs(const Graph& graph, const Node& node);

// "'x' [1, 3, 8, 8], 'w' [4, 3, 3, 3]"
std::string DescribeOperands(const Graph& graph, const Node& node);

}  // namespace assay
