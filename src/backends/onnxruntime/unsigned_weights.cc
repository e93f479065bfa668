#include "backends/onnxruntime/workarounds.h"

#include <algorithm>

#include "base/error.h"

namespace assay {
namespace {

constexpr size_t kInputZeroPoint = 2;

// The zero point of the weights comes two operands after them.
std::optional<size_t> SignedWeightsOf(const Graph& graph, const Node& node) {
  const bool is_scaled =
      node.op == "QLinearConv" || node.op == "QLinearMatMul" || node.op == "com.microsoft::QGemm";
  if (!is_scaled && node.op != "ConvInteger" && node.op != "MatMulInteger") return std::nullopt;
  const size_t index = is_scaled ? 3 : 1;
  const auto is_signed = [&](size_t operand) {
    const Tensor* constant = graph.ConstantOf(node.Input(operand));
    return constant != nullptr && constant->type() == DataType::kInt8;
  };
  const bool takes_unsigned = node.Input(kInputZeroPoint) != kNoValue && !is_signed(kInputZeroPoint);
  return takes_unsigned && is_signed(index) && is_signed(index + 2) ? std::optional(index) : std::nullopt;
}

}  // namespace

bool CanSaturate(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [&](const Node& node) { return SignedWeightsOf(graph, node).has_value(); });
}

Graph WithUnsignedWeights(Graph graph) {
  for (Node& node : graph.nodes) {
    const std::optional<size_t> weights = SignedWeightsOf(graph, node);
    if (!weights) continue;
    for (const size_t index : {*weights, *weights + 2}) {
      const Tensor& original = *graph.ConstantOf(node.inputs[index]);
      Tensor shifted = Tensor::FromBytes(DataType::kUint8, original.shape(), original.bytes());
      for (uint8_t& integer : shifted.values<uint8_t>()) integer ^= 0x80;
      node.inputs[index] = graph.AddConstant(Format("unsigned weights {}", graph.values.size()), shifted);
    }
  }
  RemoveDeadNodes(graph);
  return graph;
}

}  // namespace assay
