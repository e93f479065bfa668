// What Hailo's compiler would refuse, all at once. It would take minutes to name the first.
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

}  // namespace assay
