// What ONNX's own operator definitions say about a node. Operators that ONNX does not define pass.
#pragma once

#include "graph/graph.h"

namespace assay {

int NewestOpset();

// Throws if the node has the wrong number of operands, or an attribute that its operator lacks.
void CheckAgainstSchema(const Graph& graph, const Node& node);

// Sets the types and shapes of the node's outputs, as far as its inputs determine them.
// Throws if its operands do not fit each other.
void InferOutputs(Graph& graph, const Node& node);
// The part of InferOutputs that follows ONNX's own inference.
void CorrectOutputShape(Graph& graph, const Node& node);

}  // namespace assay
