// What Hailo's compiler would refuse, all at once, and rewriting a graph so that it refuses less.
#pragma once

#include <set>

#include "graph/graph.h"
#include "verify/finding.h"

namespace assay {

// Returns one finding for each kind of fault. It judges whatever shapes the graph has, and passes over the
// nodes that write a value of the host's.
Findings CompilerObjections(const Graph& graph, const std::set<ValueId>& left_to_host);

// The same for a model whose inputs cannot be settled, as lines to add to that error.
std::string ObjectionsToDynamicModel(Graph graph);

// Returns the objections to the tensors that enter and leave the NPU.
Findings StreamObjections(const Graph& part);

// Older parsers read IR 8 and opset 17 at most, need each convolution's `kernel_shape`, and have refused
// Reshape's `allowzero`. PyTorch's dynamo exporter writes otherwise on all four counts. ONNX's own converter
// cannot lower Split, Resize, Pad or Gelu from opset 18 and later; with shapes fixed and constants folded,
// that is simple.
//
// The graph has fixed shapes. The result computes the same; values keep their ids, and the node that writes
// each keeps its name. Throws kUnsupported for a node that opset 17 cannot express.
Graph InParserForm(Graph graph);

// A failure if InParserForm would throw.
Findings OpsetObjections(const Graph& graph);

}  // namespace assay
