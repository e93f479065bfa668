#include "graph/qlinear.h"

#include <algorithm>

namespace assay {

std::optional<QLinearForm> QLinearFormOf(const Graph& graph, const Node& node) {
  static const std::map<std::string_view, QLinearForm> kForms = {
      {"QLinearConv", {"Conv", {0, 3}, 6, 8}},
      {"QLinearMatMul", {"MatMul", {0, 3}, 6}},
      {"com.microsoft::QGemm", {"Gemm", {0, 3}, 7, 6}},
      {"com.microsoft::QLinearAdd", {"Add", {0, 3}, 6}},
      {"com.microsoft::QLinearAveragePool", {"AveragePool", {0}, 3}},
      {"com.microsoft::QLinearConcat", {"Concat", {}, 0}},
      {"com.microsoft::QLinearGlobalAveragePool", {"GlobalAveragePool", {0}, 3}},
      {"com.microsoft::QLinearLeakyRelu", {"LeakyRelu", {0}, 3}},
      {"com.microsoft::QLinearMul", {"Mul", {0, 3}, 6}},
      {"com.microsoft::QLinearSigmoid", {"Sigmoid", {0}, 3}},
      {"com.microsoft::QLinearSoftmax", {"Softmax", {0}, 3}}};
  const auto found = kForms.find(node.op);
  if (found == kForms.end() || node.Output() == kNoValue || node.Int("channels_last", 0) != 0)
    return std::nullopt;
  QLinearForm form = found->second;
  // Softmax's axis changed its meaning at opset 13, and this one says which it follows.
  if (form.op == "Softmax" && (node.Int("opset", 0) < 13) != (graph.opset() < 13)) return std::nullopt;
  for (size_t i = 2; form.op == "Concat" && i < node.inputs.size(); i += 3) form.operands.push_back(i);
  const auto is_given = [&](size_t i) { return node.Input(i) != kNoValue && node.Input(i + 1) != kNoValue; };
  if (form.operands.empty() || !std::ranges::all_of(form.operands, is_given) ||
      (form.op != "Gemm" && node.Input(form.result_scale) == kNoValue))
    return std::nullopt;
  return form;
}

}  // namespace assay
