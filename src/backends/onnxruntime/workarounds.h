// Rewrites that keep a graph's answers, for graphs that ONNX Runtime would otherwise get wrong or refuse.
// Each is in the file of its name.
#pragma once

#include "graph/graph.h"

namespace assay {

// Without VNNI, ONNX Runtime's uint8-by-int8 kernels add pairs of products in 16 bits, which saturate. With
// uint8 weights, it uses an exact kernel.
bool CanSaturate(const Graph& graph);
// Returns the graph with 128 added to such weights and their zero points.
Graph WithUnsignedWeights(Graph graph);

// Its shape inference can contradict its kernels, and then refuses the nodes that follow: it takes 10 * 0.7
// for 6 in a Resize, and before opset 22 counts a pool's window that would start in the padding.
bool MisleadsInference(const Graph& graph);
// Returns the graph with the shapes of such nodes hidden from the inference.
Graph WithHiddenShapes(Graph graph);

}  // namespace assay
