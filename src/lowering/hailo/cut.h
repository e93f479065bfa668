// Which part of a model an NPU gets.
#pragma once

#include <set>

#include "passes/passes.h"
#include "verify/bound_model.h"

namespace assay {

// Returns the results of the nodes after the last layers, if 8 bits would spoil them: a detector's head,
// whose boxes and scores would share a scale, or a final softmax, sigmoid or argmax.
std::set<ValueId> LeftToHost(const BoundModel& model);

// Returns the NPU's stage, and then perhaps the host's. Empty if the NPU would have nothing to do.
std::vector<StageInfo> CutForNpu(const BoundModel& model, const std::set<ValueId>& left_to_host);

// Returns the first stage's part of the fixed graph.
inline Graph NpuPart(const Graph& fixed, const std::vector<StageInfo>& stages) {
  return ExtractSubgraph(fixed, fixed.FindAll(stages[0].inputs), fixed.FindAll(stages[0].outputs));
}

// Whether the tensor is NCHW, as the layers next to it in the graph show.
bool HasChannelsFirst(const Graph& graph, ValueId value);

}  // namespace assay
