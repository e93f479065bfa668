// Without VNNI, ONNX Runtime multiplies unsigned by signed bytes in pairs that saturate at 16 bits, and so
// gives wrong answers. With unsigned weights it takes an exact path.
#pragma once

#include "graph/graph.h"

namespace assay {

// Whether the graph has an integer convolution or product of that kind.
bool CanSaturate(const Graph& graph);

// Adds 128 to those weights and to their zero points, which leaves the arithmetic as it was.
Graph WithUnsignedWeights(Graph graph);

}  // namespace assay
