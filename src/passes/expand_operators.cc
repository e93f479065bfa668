#include <algorithm>

#include "passes/node_writer.h"
#include "passes/passes.h"

namespace assay {
namespace {

bool IsExpandable(const Graph& graph, const Node& node) {
  const auto has_elements = [&](ValueId id) {
    return graph.values[id].HasFixedShape() && ElementCount(graph.ShapeOf(id)) > 0;
  };
  return (node.op == "Einsum" || node.op == "Attention") && node.outputs[0] != kNoValue &&
         std::ranges::count(node.outputs, kNoValue) + 1 == std::ssize(node.outputs) &&
         graph.values[node.outputs[0]].type == DataType::kFloat32 && has_elements(node.outputs[0]) &&
         std::ranges::all_of(node.Reads(), has_elements);
}

}  // namespace

void ExpandOperators(Graph& graph) {
  ExpandRecurrences(graph);
  ExpandNodes(graph, [&](NodeWriter& writer, const Node& node) {
    if (!IsExpandable(graph, node)) return kNoValue;
    return node.op == "Einsum" ? ExpandEinsum(writer, node) : ExpandAttention(writer, node);
  });
}

}  // namespace assay
