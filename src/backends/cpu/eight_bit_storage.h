// Keeps the tensors that a graph rounds to 8 bits in 8 bits, from the node that writes them to their readers.
#pragma once

#include "graph/graph.h"

namespace assay {

// Both take a graph that has been through Simplify, and keep its answers.

// Replaces each rounding by Value::stored_as, and hands that on through views, pools, resizes and Concats.
void StoreInEightBits(Graph& graph);

// Replaces whatever computes one stored tensor from another, element by element, by a table of 256 bytes.
void MakeTables(Graph& graph);

}  // namespace assay
