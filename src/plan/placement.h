// Which values can be written straight into a concatenation, so that it needs no copy.
#pragma once

#include <map>

#include "graph/graph.h"

namespace assay {

struct Placement {
  ValueId whole = kNoValue;
  int axis = 0;
  int64_t start = 0;
};

// Returns each value's place. A split value whose parts a Concat lists in order is placed whole.
std::map<ValueId, Placement> FindPlacements(const Graph& graph);

}  // namespace assay
