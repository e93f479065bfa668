// The operators that exporters use to compute shapes, evaluated on constants.
//
// A dynamic export has hundreds of these, and they are evaluated for every batch size at load. Each
// takes microseconds here, against a session of its own in ONNX Runtime.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace assay {

// Evaluates Shape or Size, which need only their input's shape. Returns nullopt for any other node.
std::optional<Tensor> EvaluateShapeQuery(const Graph& graph, const Node& node);

// Returns the outputs of a node whose inputs are constants and whose output shapes have been inferred. Empty
// if the operator is not implemented here.
std::vector<Tensor> EvaluateShapeArithmetic(const Graph& graph, const Node& node);

}  // namespace assay
