#include "base/layout.h"
#include "graph/editor.h"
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
  const Layout stored = Layout::Dense(matrix.shape());
  const Layout by_output = node.Int("transB", 0) != 0 ? stored : stored.Transposed({1, 0});
  const std::optional<Tensor> bias = BiasOf(graph, node, by_output.shape[0]);
  if (!bias) return;
  const Tensor weights = Scaled(Materialize(matrix, by_output), node.Get("alpha", 1.0F));
  editor.Replace(id, {.name = node.name,
                      .op = std::string(kLinearOp),
                      .inputs = {node.inputs[0], graph.AddConstant(node.name + " weights", weights),
                                 graph.AddConstant(node.name + " bias", *bias)},
                      .outputs = node.outputs});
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
