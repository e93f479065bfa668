// Reading an Einsum's equation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace assay {

// One label for each axis. The axes of an ellipsis have digits, which count up to '9' for its last.
struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

// The inputs must have known ranks. Returns nullopt for an equation that does not fit them.
std::optional<Equation> EquationOf(const Graph& graph, const Node& node);

}  // namespace assay
