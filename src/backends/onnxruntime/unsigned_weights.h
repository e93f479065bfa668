// Without VNNI, ONNX Runtime's uint8-by-int8 kernels add pairs of products in 16 bits, which saturate and
// give wrong answers. With uint8 weights, it uses an exact kernel.
#pragma once

#include "graph/graph.h"

namespace assay {

// Whether the graph has an integer convolution or matmul with uint8 inputs and int8 weights.
bool CanSaturate(const Graph& graph);

// Returns the graph with 128 added to such weights and their zero points, which keeps the results.
Graph WithUnsignedWeights(Graph graph);

}  // namespace assay
