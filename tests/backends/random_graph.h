// Small graphs that mix layers with everything that changes a tensor's layout.
#pragma once

#include "graph/graph.h"
#include "support/random.h"

namespace assay {

// It has fixed shapes, and only operators that the cpu back end runs.
Graph RandomGraph(Random& random);

}  // namespace assay
