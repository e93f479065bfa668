// Following values through a graph.
#pragma once

#include <set>
#include <vector>

#include "graph/graph.h"
#include "graph/operands.h"

namespace assay {

// Returns null for an input or a constant.
const Node* ProducerOf(const Graph& graph, ValueId value);
std::vector<const Node*> ReadersOf(const Graph& graph, ValueId value);

// Whether the node only rearranges, casts, quantises or dequantises its first input.
bool KeepsValues(const Graph& graph, const Node& node);
// Returns the node that computes the value's numbers, skipping nodes for which KeepsValues holds.
const Node* SourceOf(const Graph& graph, ValueId value);

bool MakesProbabilities(const Node* node);
// Whether the output concatenates probabilities with other values, as a detector's head does.
bool JoinsProbabilities(const Graph& graph, ValueId output);
// Whether the node's result is quantised.
bool Quantizes(const Node& node);

// Returns `start`, and the values whose numbers (not only whose shapes) depend on it.
std::set<ValueId> ReachedByValue(const Graph& graph, ValueId start);
bool Reaches(const Graph& graph, ValueId start, const std::vector<ValueId>& ends);

}  // namespace assay
