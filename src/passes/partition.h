// Cutting a graph in stages, around the nodes that its main back end lacks.
#pragma once

#include <set>
#include <vector>

#include "graph/graph.h"

namespace assay {

struct Part {
  bool is_fallback = false;
  std::vector<const Node*> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

// The fewest parts, in order, such that the nodes that write a `declined` value are in fallback parts. The
// graph has fixed shapes. Nothing crosses between parts unless its type and shape are known.
std::vector<Part> Partition(const Graph& graph, const std::set<ValueId>& declined);

}  // namespace assay
