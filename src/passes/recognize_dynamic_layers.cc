// ONNX Runtime's dynamic quantisation writes a layer as
//   integers, scale, zero = DynamicQuantizeLinear(x)
//   Cast(ConvInteger(integers, weights, zero, weights' zero)) * (scale * weights' scale)
// or the same with MatMulInteger.
#include "graph/operands.h"
#include "graph/quantized_constants.h"
#include "passes/layers.h"
#include "passes/passes.h"

namespace assay {
namespace {

// Returns the constant that `factor` multiplies the input's scale by, or null.
const Tensor* WeightScalesIn(const Editor& editor, ValueId factor, ValueId input_scale) {
  const Node* product = editor.Producer(factor, "Mul");
  for (size_t i = 0; product != nullptr && i < 2; ++i) {
    if (product->inputs[i] == input_scale) return editor.graph().ConstantOf(product->inputs[1 - i]);
  }
  return nullptr;
}

std::optional<Node> DynamicLayerOf(Editor& editor, ValueId sums, ValueId factor) {
  Graph& graph = editor.graph();
  const Node* cast = editor.Producer(sums, "Cast");
  const std::optional<NodeId> id = cast != nullptr ? editor.Producer(cast->inputs[0]) : std::nullopt;
  if (!id || graph.values[sums].type != DataType::kFloat32) return std::nullopt;
  const Node& product = editor.node(*id);
  const bool is_conv = product.op == "ConvInteger";
  if (!is_conv && product.op != "MatMulInteger") return std::nullopt;
  const Node* quantize = editor.Producer(product.inputs[0], "DynamicQuantizeLinear");
  if (quantize == nullptr || product.inputs[0] != quantize->Output(0) || product.Input(2) == kNoValue ||
      product.Input(2) != quantize->Output(2))
    return std::nullopt;
  const Tensor* stored = graph.ConstantOf(product.inputs[kWeightsOperand]);
  const Tensor* zero_points = graph.ConstantOf(product.Input(3));
  const Tensor* scales = WeightScalesIn(editor, factor, quantize->Output(1));
  if (stored == nullptr || scales == nullptr || (zero_points == nullptr && product.Input(3) != kNoValue))
    return std::nullopt;

  // Several scales must lie along the result's channels.
  const Shape& shape = graph.ShapeOf(sums);
  const size_t from_end = is_conv ? shape.size() - 1 : 1;
  const Shape& list = scales->shape();
  const int64_t channels = shape[shape.size() - from_end];
  if (scales->size() > 1 &&
      (scales->size() != channels || list.size() < from_end || list[list.size() - from_end] != channels))
    return std::nullopt;
  Node layer = {.name = product.name,
                .op = is_conv ? "Conv" : "MatMul",
                .inputs = {quantize->inputs[0]},
                .attributes = product.attributes,
                .quantizes_input = true};
  const QuantizedTensor weights = WithoutZeroPoints(*stored, *scales, zero_points, is_conv ? 0 : -1);
  if (!NeedsNoFloats(layer, weights)) return std::nullopt;
  layer.inputs.push_back(
      graph.AddConstant(product.name + " weights", WithoutElements(weights.integers.shape()), weights));
  return layer;
}

}  // namespace

void RecognizeDynamicLayers(Graph& graph) {
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    const Node& node = editor.node(id);
    if (node.op != "Mul" || !graph.values[node.outputs[0]].HasFixedShape()) return;
    for (size_t i = 0; i < 2; ++i) {
      if (graph.values[node.inputs[i]].shape != graph.values[node.outputs[0]].shape ||
          graph.ShapeOf(node.outputs[0]).empty())
        continue;
      if (std::optional<Node> layer = DynamicLayerOf(editor, node.inputs[i], node.inputs[1 - i])) {
        layer->outputs = node.outputs;
        return editor.Replace(id, std::move(*layer));
      }
    }
  });
}

}  // namespace assay
