// Small graphs that mix layers with everything that changes a tensor's layout.
#pragma once

#include "graph/graph.h"
#include "support/random.h"

namespace assay {

// It has fixed shapes, and only operators that the cpu back end runs.
Graph RandomGraph(Random& random);

// One operator, or the few nodes that an exporter writes for one, from those that transformers and detectors
// add to a convolutional network. What compares or ranks reads only exact values, so that rounding cannot
// change its answer.
Graph RandomOperator(Random& random);

// Attention in one of its spellings.
Graph RandomAttention(Random& random);

}  // namespace assay
