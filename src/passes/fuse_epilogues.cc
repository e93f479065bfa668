#include "passes/layers.h"
#include "passes/passes.h"

namespace assay {
namespace {

void FuseActivation(Editor& editor, NodeId id) {
  const Node& node = editor.node(id);
  const std::optional<Source> source = SourceFeeding(editor, node, node.inputs[0]);
  if (!source) return;
  Node layer = editor.node(source->id);
  if (layer.op == kAxisNormOp || layer.op == "LayerNormalization" ||
      layer.epilogue.activation.kind != Activation::kNone)
    return;
  layer.epilogue.activation = node.epilogue.activation;
  FuseIntoSource(editor, source->id, id, node.inputs[0], layer);
}

// The layer moves to the Add's place, where the other operand is sure to be ready.
void FuseResidual(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph();
  const Node& add = editor.node(id);
  for (size_t operand = 0; operand < 2; ++operand) {
    const std::optional<NodeId> producer = LayerFeeding(editor, add, add.inputs[operand]);
    const ValueId other = add.inputs[1 - operand];
    if (!producer || graph.values[other].shape != graph.values[add.outputs[0]].shape) continue;
    Node layer = editor.node(*producer);
    if (layer.epilogue.residual != Residual::kNone) continue;
    const bool activated = layer.epilogue.activation.kind != Activation::kNone;
    layer.epilogue.residual = activated ? Residual::kAfterActivation : Residual::kBeforeActivation;
    layer.SetInput(kResidualOperand, other);
    return editor.Merge(*producer, id, layer);
  }
}

}  // namespace

void FuseEpilogues(Graph& graph) {
  Editor::Rewrite(graph, [](Editor& editor, NodeId id) {
    if (editor.node(id).op == kActivationOp) {
      FuseActivation(editor, id);
    } else if (editor.node(id).op == "Add") {
      FuseResidual(editor, id);
    }
  });
}

}  // namespace assay
