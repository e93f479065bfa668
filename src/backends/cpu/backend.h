// Our own compiler and kernels. A plan is made for each batch size when it is first run.
#pragma once

#include <set>

#include "backends/backend.h"

namespace assay {

const Backend& CpuBackend();

// For the gate: the same, but it computes in BF16 on any processor, slowly. It is not listed.
inline constexpr const char* kBf16Simulator = "simulated BF16";
const Backend& Bf16Simulator();

// Returns the outputs of the nodes that the cpu back end cannot run. The graph must have fixed shapes.
std::set<ValueId> DeclinedByCpu(const Graph& graph);

}  // namespace assay
