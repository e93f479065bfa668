#include "verify/tracing.h"

#include <algorithm>

#include "graph/operands.h"

namespace assay {
namespace {

std::vector<ValueId> ReadsByValue(const Node& node) {
  if (node.op == "CastLike") return {node.inputs[0]};
  const bool reads_shape = node.op == "Shape" || node.op == "Size" || node.op.ends_with("Like");
  return reads_shape ? std::vector<ValueId>() : node.Reads();
}

}  // namespace

const Node* ProducerOf(const Graph& graph, ValueId value) {
  const auto found = std::ranges::find_if(
      graph.nodes, [&](const Node& node) { return std::ranges::count(node.outputs, value) > 0; });
  return value == kNoValue || found == graph.nodes.end() ? nullptr : &*found;
}

std::vector<const Node*> ReadersOf(const Graph& graph, ValueId value) {
  std::vector<const Node*> readers;
  for (const Node& node : graph.nodes) {
    if (std::ranges::count(node.inputs, value) > 0) readers.push_back(&node);
  }
  return readers;
}

bool KeepsValues(const Graph& graph, const Node& node) {
  return IsView(graph, node) || node.op == "Cast" || node.op == "QuantizeLinear" ||
         node.op == "DequantizeLinear";
}

const Node* SourceOf(const Graph& graph, ValueId value) {
  const Node* node = ProducerOf(graph, value);
  while (node != nullptr && KeepsValues(graph, *node)) node = ProducerOf(graph, node->inputs[0]);
  return node;
}

bool MakesProbabilities(const Node* node) {
  return node != nullptr &&
         (node->op == "Sigmoid" || node->op == "Softmax" || node->op.ends_with("QLinearSigmoid"));
}

bool JoinsProbabilities(const Graph& graph, ValueId output) {
  const Node* source = SourceOf(graph, output);
  return source != nullptr && source->op == "Concat" &&
         std::ranges::any_of(source->inputs,
                             [&](ValueId part) { return MakesProbabilities(SourceOf(graph, part)); });
}

bool Quantizes(const Node& node) {
  return node.op.ends_with("QuantizeLinear") || node.op.find("QLinear") != std::string::npos;
}

std::set<ValueId> ReachedByValue(const Graph& graph, ValueId start) {
  std::set<ValueId> reached = {start};
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(ReadsByValue(node), [&](ValueId id) { return reached.contains(id); })) {
      reached.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return reached;
}

bool Reaches(const Graph& graph, ValueId start, const std::vector<ValueId>& ends) {
  const std::set<ValueId> reached = ReachedByValue(graph, start);
  return std::ranges::any_of(ends, [&](ValueId id) { return reached.contains(id); });
}

}  // namespace assay
