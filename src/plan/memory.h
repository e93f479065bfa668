// Where a plan's values lie in memory: inside the concatenation that reads them, so that it needs no copy, or
// in one block that buffers share if they are never alive together.
#pragma once

#include <map>
#include <span>

#include "graph/graph.h"
#include "plan/plan.h"

namespace assay {

struct Placement {
  ValueId whole = kNoValue;
  int axis = 0;
  int64_t start = 0;
};

// Returns each value's place. A split value whose parts a Concat lists in order is placed whole.
std::map<ValueId, Placement> FindPlacements(const Graph& graph);

// Sets the plan's arena_bytes, and the position of every kArena buffer, aligned to a cache line.
// `times`, if given, is a non-decreasing number for each step. Steps with equal numbers may run together.
void LayOutArena(Plan& plan, std::span<const size_t> times = {});

}  // namespace assay
