// Rewriting a graph into the ONNX that Hailo's parser reads.
//
// Older parsers read IR 8 and opset 17 at most, need each convolution's `kernel_shape`, and have refused
// Reshape's `allowzero`. PyTorch's dynamo exporter writes otherwise on all four counts. ONNX's own converter
// cannot lower Split, Resize, Pad or Gelu from opset 18 and later; with shapes fixed and constants folded,
// that is simple.
#pragma once

#include "graph/graph.h"
#include "verify/finding.h"

namespace assay {

// The graph has fixed shapes. The result computes the same; values keep their ids, and the node that writes
// each keeps its name. Throws kUnsupported for a node that opset 17 cannot express.
Graph InParserForm(Graph graph);

// A failure if InParserForm would throw.
Findings OpsetObjections(const Graph& graph);

}  // namespace assay
