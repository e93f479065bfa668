#include <algorithm>

#include "graph/editor.h"
#include "graph/operands.h"
#include "passes/passes.h"

namespace assay {
namespace {

bool IsNoOp(const Editor& editor, const Node& node) {
  const Graph& graph = editor.graph();
  if (node.Input(0) == kNoValue || node.outputs[0] == kNoValue) return false;
  const Value& input = graph.values[node.inputs[0]];
  const Value& output = graph.values[node.outputs[0]];
  if (!input.HasFixedShape() || input.shape != output.shape || input.type != output.type) return false;

  if (node.op == "Dropout") {
    const bool infers = node.Input(2) == kNoValue || ScalarOf(graph, node.inputs[2]) == 0;
    return infers && (node.outputs.size() == 1 || !editor.IsRead(node.outputs[1]));
  }
  if (node.op == "Pad") {
    return HasConstantParameters(graph, node) &&
           std::ranges::all_of(PaddingOf(graph, node),
                               [](const Padding& padding) { return padding == Padding{}; });
  }
  if (node.op == "Concat") return node.inputs.size() == 1;
  if (node.op == "Mul" || node.op == "Div" || node.op == "Pow") return ScalarOf(graph, node.inputs[1]) == 1;
  return IsReshape(node) || node.op == "Cast" || node.op == "CastLike" || node.op == "Expand";
}

}  // namespace

void RemoveNoOps(Graph& graph) {
  Editor::Rewrite(graph, [](Editor& editor, NodeId id) {
    if (IsNoOp(editor, editor.node(id))) editor.Bypass(id, editor.node(id).inputs[0]);
  });
}

}  // namespace assay
