#include <algorithm>
#include <cmath>

#include "backends/onnxruntime/workarounds.h"
#include "base/format.h"

namespace assay {
namespace {

size_t ScalesOperand(const Graph& graph) { return graph.opset() < 11 ? 1 : 2; }

// A multiple of 1/256 gives the same product as a float and as a double.
bool IsInexact(const Graph& graph, const Node& node) {
  if (node.op != "Resize" && node.op != "Upsample") return false;
  const Tensor* scales = graph.ConstantOf(node.Input(ScalesOperand(graph)));
  return scales != nullptr && scales->type() == DataType::kFloat32 &&
         std::ranges::any_of(scales->values<float>(),
                             [](float scale) { return std::fmod(scale * 256, 1.0F) != 0; });
}

bool MayDropWindow(const Graph& graph, const Node& node) {
  if (!node.op.ends_with("Pool") || node.Int("ceil_mode", 0) == 0 || graph.opset() >= 22) return false;
  const auto kernel = node.Get<std::vector<int64_t>>("kernel_shape");
  const auto strides = node.Get<std::vector<int64_t>>("strides");
  const auto pads = node.Get<std::vector<int64_t>>("pads");
  for (size_t axis = 0; axis < std::min(kernel.size(), strides.size()); ++axis) {
    const int64_t after = kernel.size() + axis < pads.size() ? pads[kernel.size() + axis] : 0;
    if (strides[axis] > kernel[axis] - after) return true;
  }
  return false;
}

}  // namespace

bool MisleadsInference(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [&](const Node& node) { return IsInexact(graph, node) || MayDropWindow(graph, node); });
}

// The inference reads a constant operand, but not one that comes through an Identity.
Graph WithHiddenShapes(Graph graph) {
  std::vector<Node> nodes;
  const auto new_name = [&] { return Format("a hidden shape ({})", graph.values.size()); };
  const auto add = [&](const std::string& op, std::vector<ValueId> inputs) {
    const std::string name = new_name();
    nodes.push_back({name, op, std::move(inputs), {graph.AddValue({name})}});
    return nodes.back().outputs[0];
  };
  const auto bound = [&](int64_t value) {
    return add("Identity", {graph.AddConstant(new_name(), Tensor::From<int64_t>({1}, {value}))});
  };
  for (Node node : graph.nodes) {
    if (IsInexact(graph, node))
      node.inputs[ScalesOperand(graph)] = add("Identity", {node.inputs[ScalesOperand(graph)]});
    if (MayDropWindow(graph, node))
      node.inputs[0] = add("Slice", {node.inputs[0], bound(0), bound(INT64_MAX)});
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
  return graph;
}

}  // namespace assay
