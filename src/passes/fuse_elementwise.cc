#include "graph/editor.h"
#include "passes/passes.h"

namespace assay {
namespace {

// Returns the node that writes `value`, if only `reader` reads it, in the same shape, and it has no
// activation.
std::optional<NodeId> PlainFeeder(const Editor& editor, const Node& reader, ValueId value) {
  const Graph& graph = editor.graph();
  const std::optional<NodeId> producer = editor.PrivateProducer(value);
  if (!producer || editor.node(*producer).epilogue != Epilogue{}) return std::nullopt;
  const bool fits = graph.values[value].type == DataType::kFloat32 && graph.values[value].HasFixedShape() &&
                    graph.values[value].shape == graph.values[reader.outputs[0]].shape;
  return fits ? producer : std::nullopt;
}

void FuseProduct(Editor& editor, NodeId id) {
  const Node& add = editor.node(id);
  for (size_t operand = 0; operand < 2; ++operand) {
    const std::optional<NodeId> producer = PlainFeeder(editor, add, add.inputs[operand]);
    if (!producer || editor.node(*producer).op != "Mul") continue;
    const Node& product = editor.node(*producer);
    editor.Merge(*producer, id,
                 {.name = add.name,
                  .op = std::string(kMulAddOp),
                  .inputs = {product.inputs[0], product.inputs[1], add.inputs[1 - operand]}});
    return;
  }
}

void FuseActivationIntoSum(Editor& editor, NodeId id) {
  const std::optional<NodeId> producer = PlainFeeder(editor, editor.node(id), editor.node(id).inputs[0]);
  if (!producer) return;
  Node node = editor.node(*producer);
  if (node.op == "Add") {
    node.op = kMulAddOp;
    node.inputs.insert(node.inputs.begin() + 1,
                       editor.graph().AddConstant(node.name + " one", Tensor::From<float>({}, {1})));
  }
  const bool takes_one = node.op == kMulAddOp || node.op == "BatchNormalization" ||
                         node.op == "GroupNormalization" || node.op == "InstanceNormalization";
  if (!takes_one || node.outputs.size() > 1) return;
  node.epilogue = editor.node(id).epilogue;
  editor.Merge(*producer, id, node);
}

}  // namespace

void FuseElementwise(Graph& graph) {
  Editor::Rewrite(graph, [](Editor& editor, NodeId id) {
    if (editor.node(id).op == kActivationOp) {
      FuseActivationIntoSum(editor, id);
    } else if (editor.node(id).op == "Add") {
      FuseProduct(editor, id);
    }
  });
}

}  // namespace assay
