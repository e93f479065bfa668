// What TensorRT refuses in a quantised graph, for the mocks that stand in for it.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace assay {

// Empty if TensorRT takes the node.
inline std::string QuantizationError(const Graph& graph, const Node& node) {
  if (node.op.starts_with("QLinear") || node.op.ends_with("Integer") || node.op == "DynamicQuantizeLinear")
    return "there is no importer for this operator";
  if (node.op != "QuantizeLinear" && node.op != "DequantizeLinear") return {};

  const Tensor* weights = graph.ConstantOf(node.Input(0));
  const Tensor* scales = graph.ConstantOf(node.Input(1));
  const Tensor* zeros = graph.ConstantOf(node.Input(2));
  if (node.op == "DequantizeLinear" && weights != nullptr && weights->type() != DataType::kInt8)
    return "only INT8 constants are dequantised, and a bias must be a float";
  if (scales == nullptr || !std::ranges::all_of(scales->values<float>(), [](float one) { return one > 0; }))
    return "scales must be positive constants";
  if (zeros != nullptr) {
    if (zeros->type() != DataType::kInt8) return "the zero point must be INT8";
    if (std::ranges::count(zeros->values<int8_t>(), 0) != zeros->size()) return "zero points must all be 0";
    if (zeros->size() != scales->size()) return "there must be a zero point for each scale";
  }
  if (scales->size() == 1) return {};
  if (weights == nullptr && node.op == "QuantizeLinear") return "an activation takes one scale";
  if (weights != nullptr && weights->shape().at(node.Int("axis", 0)) != scales->size())
    return "there must be a scale for each output channel";
  return {};
}

inline std::vector<std::string> QuantizationErrors(const Graph& graph) {
  std::vector<std::string> errors;
  for (const Node& node : graph.nodes) {
    if (const std::string error = QuantizationError(graph, node); !error.empty())
      errors.push_back(node.Describe() + ": " + error);
  }
  return errors;
}

}  // namespace assay
