#include "backends/onnxruntime/workarounds.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace assay {
namespace {

struct IntegerOperator {
  std::optional<size_t> input_zero_point;      // Unset: it quantises its own input, to uint8.
  std::vector<std::array<size_t, 2>> weights;  // Each with its zero point.
};

// Returns the positions of the signed weights that meet unsigned inputs, and of their zero points.
std::vector<size_t> SignedWeightsOf(const Graph& graph, const Node& node) {
  static const std::map<std::string_view, IntegerOperator> kOperators = {
      {"QLinearConv", {2, {{3, 5}}}},
      {"QLinearMatMul", {2, {{3, 5}}}},
      {"ConvInteger", {2, {{1, 3}}}},
      {"MatMulInteger", {2, {{1, 3}}}},
      {"com.microsoft::QGemm", {2, {{3, 5}}}},
      {"com.microsoft::MatMulIntegerToFloat", {4, {{1, 5}}}},
      {"com.microsoft::QAttention", {6, {{1, 7}}}},
      {"com.microsoft::DynamicQuantizeMatMul", {std::nullopt, {{1, 3}}}},
      {"com.microsoft::DynamicQuantizeLSTM", {std::nullopt, {{1, 9}, {2, 11}}}}};
  const auto found = kOperators.find(node.op);
  if (found == kOperators.end()) return {};
  const auto is_signed = [&](size_t operand) {
    const Tensor* constant = graph.ConstantOf(node.Input(operand));
    return constant != nullptr && constant->type() == DataType::kInt8;
  };
  const auto& [input_zero_point, weights] = found->second;
  if (input_zero_point && (node.Input(*input_zero_point) == kNoValue || is_signed(*input_zero_point)))
    return {};
  std::vector<size_t> positions;
  for (const std::array<size_t, 2>& pair : weights)
    positions.insert(positions.end(), pair.begin(), pair.end());
  return std::ranges::all_of(positions, is_signed) ? positions : std::vector<size_t>();
}

}  // namespace

bool CanSaturate(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [&](const Node& node) { return !SignedWeightsOf(graph, node).empty(); });
}

Graph WithUnsignedWeights(Graph graph) {
  for (Node& node : graph.nodes) {
    for (const size_t index : SignedWeightsOf(graph, node)) {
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
