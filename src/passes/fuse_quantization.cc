#include "graph/operands.h"
#include "passes/layers.h"
#include "passes/passes.h"

namespace assay {
namespace {

// Returns the parameters of a QuantizeLinear or DequantizeLinear whose 8-bit operand is `integers`, as uint8.
std::optional<QuantParams> QuantParamsOf(const Graph& graph, const Node& node, ValueId integers) {
  const DataType type = graph.values[integers].type;
  const std::optional<float> scale = ScalarOf(graph, node.inputs[1]);
  const std::optional<float> zero = node.Input(2) == kNoValue ? 0 : ScalarOf(graph, node.inputs[2]);
  if ((type != DataType::kUint8 && type != DataType::kInt8) || !scale || !(*scale > 0) || !zero)
    return std::nullopt;
  return QuantParams{*scale, static_cast<int>(*zero) + (type == DataType::kInt8 ? 128 : 0)};
}

void FusePair(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph();
  const Node node = editor.node(id);
  const std::optional<NodeId> producer = editor.Producer(node.inputs[0]);
  if (!producer || editor.node(*producer).op != "QuantizeLinear") return;
  const Node& first = editor.node(*producer);
  const std::optional<QuantParams> quant = QuantParamsOf(graph, node, node.inputs[0]);
  if (!quant || quant != QuantParamsOf(graph, first, node.inputs[0]) ||
      graph.values[first.inputs[0]].type != DataType::kFloat32)
    return;
  editor.Replace(id, {.name = node.name,
                      .op = std::string(kActivationOp),
                      .inputs = {first.inputs[0]},
                      .outputs = node.outputs,
                      .epilogue = {{Activation::kQuantize, quant->scale, static_cast<float>(quant->zero)}}});
}

}  // namespace

void FuseQuantization(Graph& graph) {
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    Node layer = editor.node(id);
    const std::optional<NodeId> producer =
        IsLayer(graph, layer) ? editor.Producer(layer.inputs[0]) : std::nullopt;
    if (!producer || editor.node(*producer).op != "DequantizeLinear") return;
    layer.input_quant = QuantParamsOf(graph, editor.node(*producer), editor.node(*producer).inputs[0]);
    editor.Replace(id, layer);
  });
  Editor::Rewrite(graph, [](Editor& editor, NodeId id) {
    if (editor.node(id).op == "DequantizeLinear") FusePair(editor, id);
  });
}

}  // namespace assay
