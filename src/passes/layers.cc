#include "passes/layers.h"

#include "graph/operands.h"

namespace assay {
namespace {

// Returns where the view's output has the input's axis, if that stays whole.
std::optional<int> AxisAfter(const Graph& graph, const Node& view, int axis) {
  const Layout input = Layout::Dense(graph.ShapeOf(view.inputs[0]));
  const Layout output = ViewOf(graph, view, 0, input).value();
  for (int found = 0; found < output.rank(); ++found) {
    if (output.shape[found] == input.shape[axis] && output.strides[found] == input.strides[axis])
      return found;
  }
  return std::nullopt;
}

// Whether the node is a layer norm with a constant scale and shift for each index of the last axis.
bool ScalesLastAxis(const Graph& graph, const Node& node) {
  if (node.op != "LayerNormalization" || node.outputs.size() > 1) return false;
  const Shape& shape = graph.ShapeOf(node.outputs[0]);
  const auto is_list = [&](size_t index) {
    const Tensor* list = graph.ConstantOf(node.Input(index));
    return list != nullptr && list->type() == DataType::kFloat32 && list->shape() == Shape{shape.back()};
  };
  return !shape.empty() && is_list(kWeightsOperand) && is_list(kBiasOperand);
}

std::optional<Source> SourceOf(const Editor& editor, ValueId value, int views_allowed) {
  const Graph& graph = editor.graph();
  const std::optional<NodeId> producer = editor.PrivateProducer(value);
  if (!producer || !graph.values[value].HasFixedShape()) return std::nullopt;
  const Node& node = editor.node(*producer);
  if (node.op == kAxisNormOp || node.op == kGroupNormOp)
    return Source{*producer, static_cast<int>(node.Int("axis", 1))};
  if (ScalesLastAxis(graph, node))
    return Source{*producer, static_cast<int>(graph.ShapeOf(value).size()) - 1};
  if (IsLayer(graph, node))
    return Source{*producer, node.op == kLinearOp ? static_cast<int>(graph.ShapeOf(value).size()) - 1 : 1};
  if (views_allowed == 0 || (!IsReshape(node) && node.op != "Transpose")) return std::nullopt;
  std::optional<Source> source = SourceOf(editor, node.inputs[0], views_allowed - 1);
  if (source && source->channel_axis) source->channel_axis = AxisAfter(graph, node, *source->channel_axis);
  return source;
}

}  // namespace

bool NeedsNoFloats(const Node& node, const QuantizedTensor& weights) {
  const Shape& scales = weights.scales.shape();
  const bool is_product = (node.op == "Gemm" || node.op == "MatMul") && scales.size() == 2;
  if (weights.integers.size() < 2 || (!is_product && (node.op != "Conv" || scales.size() < 3))) return false;
  return weights.scales.size() == scales[is_product && node.Int("transB", 0) == 0 ? 1 : 0];
}

std::optional<Source> SourceFeeding(const Editor& editor, const Node& reader, ValueId value) {
  constexpr int kMostViews = 6;
  const std::vector<Value>& values = editor.graph().values;
  return values[value].shape == values[reader.outputs[0]].shape ? SourceOf(editor, value, kMostViews)
                                                                : std::nullopt;
}

void FuseIntoSource(Editor& editor, NodeId source, NodeId reader, ValueId value, Node fused) {
  if (editor.node(source).outputs[0] == value) return editor.Merge(source, reader, std::move(fused));
  editor.graph().nodes[source].half = editor.node(source).half && editor.node(reader).half;
  editor.Replace(source, std::move(fused));
  const Node& old = editor.node(reader);
  editor.Replace(reader,
                 {.name = old.name, .op = "Identity", .inputs = {value}, .outputs = {old.outputs[0]}});
}

}  // namespace assay
