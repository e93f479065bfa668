// Partitioning a graph into stages, around the nodes that its main back end cannot run.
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

// Returns the fewest parts, in order, that put every node that writes a `declined` value in a fallback part.
// The graph must have fixed shapes. Only values of known type and shape cross between parts.
std::vector<Part> Partition(const Graph& graph, const std::set<ValueId>& declined);

}  // namespace assay
