// A third opinion: a few operators as ONNX's specification defines them, in plain loops and double precision.
//
// It shares no code with our kernels, our shape inference or ONNX Runtime, and is slow.
#pragma once

#include <span>

#include "graph/graph.h"

namespace assay {

// True for convolutions, pools that return no indices, and sums and means.
bool HasPlainForm(const Node& node);

// `inputs` are in the node's order, with an empty tensor for one that is omitted.
Tensor ComputePlainly(const Node& node, std::span<const Tensor> inputs);

}  // namespace assay
