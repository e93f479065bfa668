#include "plan/memory.h"

#include <algorithm>
#include <span>

#include "graph/operands.h"

namespace assay {
namespace {

using Cuts = std::map<ValueId, const Node*>;

bool HasFixedShapes(const Graph& graph, const Node& node) {
  const auto is_fixed = [&](ValueId id) { return id != kNoValue && graph.values[id].HasFixedShape(); };
  return std::ranges::all_of(node.Reads(), is_fixed) && std::ranges::all_of(node.outputs, is_fixed);
}

bool IsCut(const Graph& graph, const Node& node) {
  const auto is_known = [&](ValueId id) { return id == node.inputs[0] || graph.ConstantOf(id) != nullptr; };
  return (node.op == "Split" || node.op == "Slice") && HasFixedShapes(graph, node) &&
         std::ranges::all_of(node.Reads(), is_known);
}

// The value that the first few of `parts` make up along the axis, in order.
ValueId SourceOf(const Graph& graph, const Cuts& cuts, std::span<const ValueId> parts, int axis) {
  if (!cuts.contains(parts[0])) return kNoValue;
  const ValueId source = cuts.at(parts[0])->inputs[0];
  const Layout whole = Layout::Dense(graph.ShapeOf(source));
  int64_t start = 0;
  for (const ValueId part : parts) {
    const auto cut = cuts.find(part);
    if (cut == cuts.end() || cut->second->inputs[0] != source) break;
    const Node& node = *cut->second;
    const size_t index = std::ranges::find(node.outputs, part) - node.outputs.begin();
    const int64_t length = graph.ShapeOf(part)[axis];
    if (ViewOf(graph, node, index, whole) != whole.Sliced(axis, start, length)) break;
    start += length;
    if (start == whole.shape[axis]) return source;
  }
  return kNoValue;
}

}  // namespace

std::map<ValueId, Placement> FindPlacements(const Graph& graph) {
  std::map<ValueId, Placement> placements;
  Cuts cuts;
  for (const Node& node : graph.nodes) {
    if (IsCut(graph, node)) {
      for (const ValueId output : node.outputs) cuts[output] = &node;
    }
    if (node.op != "Concat" || !HasFixedShapes(graph, node)) continue;
    const int rank = static_cast<int>(graph.ShapeOf(node.outputs[0]).size());
    Placement placement{.whole = node.outputs[0], .axis = NormalizeAxis(node.Int("axis", 0), rank)};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId source = SourceOf(graph, cuts, std::span(node.inputs).subspan(i), placement.axis);
      const ValueId placed = source == kNoValue ? node.inputs[i] : source;
      if (graph.values[placed].stored_as == graph.values[placement.whole].stored_as)
        placements.try_emplace(placed, placement);
      placement.start += graph.ShapeOf(node.inputs[i])[placement.axis];
    }
  }
  return placements;
}

}  // namespace assay
