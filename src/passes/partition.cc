#include "passes/partition.h"

#include <algorithm>

#include "graph/operands.h"

namespace assay {
namespace {

// For each node, the part that it runs in: even for the main back end, and odd for the fallback.
using Levels = std::vector<int>;

bool CanCross(const Value& value) { return SizeOf(value.type) > 0 && value.HasFixedShape(); }

// A value of unknown type or shape cannot cross parts, so its producer and all that follows go in the last.
std::vector<bool> FindTail(const Graph& graph) {
  std::vector<bool> in_tail(graph.nodes.size());
  std::vector<bool> from_tail(graph.values.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    in_tail[i] = std::ranges::any_of(node.Reads(), [&](ValueId id) { return bool{from_tail[id]}; }) ||
                 std::ranges::any_of(
                     node.outputs, [&](ValueId id) { return id != kNoValue && !CanCross(graph.values[id]); });
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) from_tail[id] = in_tail[i];
    }
  }
  return in_tail;
}

// Each node as early as it can run.
Levels Schedule(const Graph& graph, const std::vector<bool>& falls_back) {
  const std::vector<bool> in_tail = FindTail(graph);
  std::vector<int> ready(graph.values.size());
  Levels levels;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    int level = 0;
    for (const ValueId id : graph.nodes[i].Reads()) level = std::max(level, ready[id]);
    if ((level % 2 == 1) != (falls_back[i] || in_tail[i])) ++level;
    for (const ValueId id : graph.nodes[i].outputs) {
      if (id != kNoValue) ready[id] = level;
    }
    levels.push_back(level);
  }
  for (size_t i = 0; i < levels.size(); ++i) {
    if (in_tail[i]) levels[i] = std::ranges::max(levels) | 1;
  }
  return levels;
}

// Moves a tiny part between two fallback parts to the fallback: switching back ends would cost more.
bool AbsorbLightParts(const Graph& graph, const Levels& levels, std::vector<bool>& falls_back) {
  constexpr int64_t kFewElements = 1 << 16;
  const int last = std::ranges::max(levels);
  std::vector<int64_t> work(last + 1);
  for (size_t i = 0; i < levels.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (levels[i] % 2 == 1) continue;
    // A recurrence multiplies matrices too, and its first output may be omitted.
    const bool is_heavy = IsHeavy(node) || node.op == "LSTM" || node.op == "GRU" || node.op == "RNN";
    if (is_heavy) work[levels[i]] += kFewElements;
    if (node.Output() != kNoValue) work[levels[i]] += ElementCount(graph.ShapeOf(node.Output()));
  }
  bool has_changed = false;
  for (size_t i = 0; i < levels.size(); ++i) {
    if (levels[i] % 2 == 1 || levels[i] == 0 || levels[i] == last || work[levels[i]] >= kFewElements)
      continue;
    falls_back[i] = has_changed = true;
  }
  return has_changed;
}

void AddOnce(std::vector<ValueId>& ids, ValueId id) {
  if (std::ranges::count(ids, id) == 0) ids.push_back(id);
}

std::vector<Part> Connect(const Graph& graph, const Levels& levels) {
  std::map<int, Part> parts;
  std::map<ValueId, int> made_in;
  for (size_t i = 0; i < levels.size(); ++i) {
    Part& part = parts[levels[i]];
    part.is_fallback = levels[i] % 2 == 1;
    part.nodes.push_back(&graph.nodes[i]);
    for (const ValueId id : graph.nodes[i].Reads()) {
      const auto maker = made_in.find(id);
      const bool crosses = maker != made_in.end() && maker->second != levels[i];
      if (crosses) AddOnce(parts[maker->second].outputs, id);
      if (crosses || std::ranges::count(graph.inputs, id) > 0) AddOnce(part.inputs, id);
    }
    for (const ValueId id : graph.nodes[i].outputs) made_in[id] = levels[i];
  }
  for (const ValueId id : graph.outputs) {
    if (std::ranges::count(graph.inputs, id) > 0) continue;
    // A constant may be of a type that only the fallback has.
    const auto fallback =
        std::ranges::find_if(parts, [](const auto& part) { return part.second.is_fallback; });
    AddOnce((made_in.contains(id)      ? parts[made_in[id]]
             : fallback != parts.end() ? fallback->second
                                       : parts.begin()->second)
                .outputs,
            id);
  }
  std::vector<Part> ordered;
  ordered.reserve(parts.size());
  for (auto& [level, part] : parts) ordered.push_back(std::move(part));
  return ordered;
}

}  // namespace

std::vector<Part> Partition(const Graph& graph, const std::set<ValueId>& declined) {
  if (graph.nodes.empty()) return {};
  std::vector<bool> falls_back;
  falls_back.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes)
    falls_back.push_back(
        std::ranges::any_of(node.outputs, [&](ValueId id) { return declined.contains(id); }));
  Levels levels = Schedule(graph, falls_back);
  if (AbsorbLightParts(graph, levels, falls_back)) levels = Schedule(graph, falls_back);
  return Connect(graph, levels);
}

}  // namespace assay
