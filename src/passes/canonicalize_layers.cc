#include "base/layout.h"
#include "graph/editor.h"
#include "graph/quantized_constants.h"
#include "passes/passes.h"

namespace assay {
namespace {

Tensor Scaled(const Tensor& tensor, float factor) {
  if (factor == 1) return tensor;
  Tensor result = tensor.Clone();
  for (float& value : result.values<float>()) value *= factor;
  return result;
}

// One value for each of the columns, if that is all that a Gemm's third operand holds.
std::optional<Tensor> BiasOf(const Graph& graph, const Node& node, int64_t columns) {
  if (node.Input(2) == kNoValue) return Tensor(DataType::kFloat32, {columns});
  const Tensor* addend = graph.ConstantOf(node.inputs[2]);
  if (addend == nullptr || (addend->shape().size() == 2 && addend->shape()[0] != 1)) return std::nullopt;
  const Tensor row = Materialize(*addend, Layout::Dense({addend->size()}).BroadcastTo({columns}));
  return Scaled(row, node.Get("beta", 1.0F));
}

void MakeLinear(Editor& editor, NodeId id, const Tensor& matrix) {
  Graph& graph = editor.graph();
  const Node node = editor.node(id);
  if (matrix.shape().size() != 2 || node.Int("transA", 0) != 0) return;
  const AxisOrder order = node.Int("transB", 0) != 0 ? AxisOrder{0, 1} : AxisOrder{1, 0};
  const auto by_output = [&](const Tensor& stored) {
    return Materialize(stored, Layout::Dense(stored.shape()).Transposed(order));
  };
  const std::optional<Tensor> bias = BiasOf(graph, node, matrix.shape()[order[0]]);
  if (!bias) return;
  const float alpha = node.Get("alpha", 1.0F);
  std::optional<QuantizedTensor> quantized = graph.values[node.inputs[kWeightsOperand]].quantized;
  if (quantized) quantized = {by_output(quantized->integers), Scaled(by_output(quantized->scales), alpha)};
  const Tensor weights = HasElements(matrix) ? Scaled(by_output(matrix), alpha)
                                             : WithoutElements(quantized.value().integers.shape());
  editor.Replace(id,
                 {.name = node.name,
                  .op = std::string(kLinearOp),
                  .inputs = {node.inputs[0], graph.AddConstant(node.name + " weights", weights, quantized),
                             graph.AddConstant(node.name + " bias", *bias)},
                  .outputs = node.outputs,
                  .quantizes_input = node.quantizes_input});
}

void AddBias(Editor& editor, NodeId id) {
  Graph& graph = editor.graph();
  Node node = editor.node(id);
  if (node.Input(kBiasOperand) != kNoValue) return;
  const Tensor zeros(DataType::kFloat32, {graph.ShapeOf(node.outputs[0])[1]});
  node.SetInput(kBiasOperand, graph.AddConstant(node.name + " bias", zeros));
  editor.Replace(id, node);
}

}  // namespace

void CanonicalizeLayers(Graph& graph) {
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    const Node& node = editor.node(id);
    const Tensor* weights = graph.ConstantOf(node.Input(kWeightsOperand));
    if (weights == nullptr || weights->type() != DataType::kFloat32) return;
    if (node.op == "Gemm" || node.op == "MatMul") {
      if (graph.values[node.outputs[0]].HasFixedShape()) MakeLinear(editor, id, Tensor(*weights));
    } else if (node.op == "Conv" || node.op == "ConvTranspose") {
      if (graph.values[node.outputs[0]].HasFixedShape()) AddBias(editor, id);
    }
  });
}

}  // namespace assay
