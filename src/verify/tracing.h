// Following values through a graph.
#pragma once

#include <set>
#include <vector>

#include "graph/graph.h"
#include "graph/operands.h"

namespace assay {

// Null for an input or a constant.
const Node* ProducerOf(const Graph& graph, ValueId value);
std::vector<const Node*> ReadersOf(const Graph& graph, ValueId value);

// Whether it only rearranges, casts, quantises or dequantises its first input.
bool KeepsValues(const Graph& graph, const Node& node);
// The node that computes the value's numbers, looking through those.
const Node* SourceOf(const Graph& graph, ValueId value);

bool MakesProbabilities(const Node* node);
// As a detector's head does, which puts its scores beside coordinates.
bool JoinsProbabilities(const Graph& graph, ValueId output);
// Whether its result is 8-bit numbers that stand for real ones.
bool Quantizes(const Node& node);

// The values whose numbers, and not only whose shapes, depend on `start`. It is among them.
std::set<ValueId> ReachedByValue(const Graph& graph, ValueId start);
bool Reaches(const Graph& graph, ValueId start, const std::vector<ValueId>& ends);

}  // namespace assay
