#include "graph/editor.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/memory.h"

namespace assay {

Editor::Editor(Graph& graph) : graph_(graph), reads_(graph.values.size()), producers_(graph.values.size()) {
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) Connect(id, 1);
  for (const ValueId output : graph.outputs) ++reads_[output];
}

void Editor::Rewrite(Graph& graph, const std::function<void(Editor&, NodeId)>& rule) {
  Editor editor(graph);
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    if (editor.node(id).outputs.empty()) continue;
    WithContext(editor.node(id).Describe(), [&] { rule(editor, id); });
    editor.FreeUnreadConstants();
  }
  RemoveDeadNodes(graph);
}

std::optional<NodeId> Editor::Producer(ValueId value) const {
  return value != kNoValue && value < std::ssize(producers_) ? producers_[value] : std::nullopt;
}

const Node* Editor::Producer(ValueId value, std::string_view op) const {
  const std::optional<NodeId> id = Producer(value);
  return id && node(*id).op == op ? &node(*id) : nullptr;
}

std::optional<NodeId> Editor::PrivateProducer(ValueId value) const {
  return value != kNoValue && ReadCount(value) == 1 ? Producer(value) : std::nullopt;
}

void Editor::Replace(NodeId id, Node replacement) {
  Connect(id, -1);
  std::ranges::copy(node(id).Reads(), std::back_inserter(let_go_));
  replacement.half = node(id).half;
  graph_.nodes[id] = std::move(replacement);
  Connect(id, 1);
}

void Editor::Merge(NodeId producer, NodeId reader, Node replacement) {
  replacement.outputs = node(reader).outputs;
  graph_.nodes[reader].half = node(reader).half && node(producer).half;
  Replace(producer, {});
  Replace(reader, std::move(replacement));
}

void Editor::Bypass(NodeId id, ValueId value) {
  const ValueId output = node(id).outputs[0];
  // A subgraph refers to captured values by name, so a captured value cannot be removed.
  const auto captures = [&](const Node& other) { return std::ranges::count(other.captured, output) > 0; };
  if (std::ranges::any_of(graph_.nodes, captures)) return;
  Replace(id, {});
  for (Node& other : graph_.nodes) std::ranges::replace(other.inputs, output, value);
  std::ranges::replace(graph_.outputs, output, value);
  reads_[value] += std::exchange(reads_[output], 0);
}

// A pass that replaces every layer's weights would otherwise hold them all twice.
void Editor::FreeUnreadConstants() {
  for (const ValueId id : std::exchange(let_go_, {})) {
    Value& value = graph_.values[id];
    if (ReadCount(id) > 0 || !value.constant) continue;
    const size_t bytes = value.constant->bytes().size();
    value = {value.name, value.type, value.shape};
    ReturnFreedMemory(bytes);
  }
}

void Editor::Connect(NodeId id, int direction) {
  reads_.resize(graph_.values.size());
  producers_.resize(graph_.values.size());
  for (const ValueId read : node(id).Reads()) reads_[read] += direction;
  for (const ValueId output : node(id).outputs) {
    if (output != kNoValue) producers_[output] = direction > 0 ? std::optional(id) : std::nullopt;
  }
}

}  // namespace assay
