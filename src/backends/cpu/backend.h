// Our own compiler and kernels. A plan is made for each batch size when it is first run.
#pragma once

#include <set>

#include "backends/backend.h"

namespace assay {

const Backend& CpuBackend();

// The outputs of the nodes that it cannot run, in a graph with fixed shapes.
std::set<ValueId> DeclinedByCpu(const Graph& graph);

}  // namespace assay
