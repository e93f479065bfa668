// CorrectOutputShape: where ONNX's shape inference says less than runtimes do, or something else.
#include <algorithm>

#include "graph/einsum.h"
#include "graph/operands.h"
#include "graph/schema.h"

namespace assay {
namespace {

// Rounding up can start a pool's last window in the padding. Runtimes drop that window in every opset,
// but ONNX's definitions only say so from opset 22.
void DropWindowsInPadding(const Node& node, const Shape& input, Shape& output) {
  const size_t rank = input.size() - 2;
  const auto strides = node.Get("strides", std::vector<int64_t>(rank, 1));
  const auto pads = node.Get("pads", std::vector<int64_t>(rank, 0));
  for (size_t i = 0; i < rank; ++i) {
    int64_t& length = output[2 + i];
    if (length > 1 && (length - 1) * strides[i] >= input[2 + i] + pads[i]) --length;
  }
}

// ONNX widens a scale to a double, which makes 10 * 0.7 a little under 7. Runtimes multiply floats, and
// get 7.
void ScaleInFloat(const Graph& graph, const Node& node, const Shape& input, Shape& output) {
  const size_t operand = graph.opset() < 11 ? 1 : 2;
  if (!node.Has("scales") && graph.ConstantOf(node.Input(operand)) == nullptr) return;
  const std::vector<float> scales = FloatsOperand(graph, node, operand, "scales");
  const auto axes = node.Get<std::vector<int64_t>>("axes");
  for (size_t i = 0; i < scales.size(); ++i) {
    const int axis =
        NormalizeAxis(i < axes.size() ? axes[i] : static_cast<int64_t>(i), static_cast<int>(input.size()));
    if (input[axis] != kOpen && output.at(axis) != kOpen &&
        scales[i] * static_cast<float>(input[axis]) >= static_cast<float>(output[axis]) + 1)
      ++output[axis];
  }
}

// Before opset 10, ONNX gives up on a start or an end that is negative.
Shape OldSliceShape(const Node& node, Shape shape) {
  const auto starts = node.Get<std::vector<int64_t>>("starts");
  const auto ends = node.Get<std::vector<int64_t>>("ends");
  const auto axes = node.Get<std::vector<int64_t>>("axes");
  for (size_t i = 0; i < std::min(starts.size(), ends.size()); ++i) {
    int64_t& length = shape[NormalizeAxis(i < axes.size() ? axes[i] : static_cast<int64_t>(i),
                                          static_cast<int>(shape.size()))];
    if (length == kOpen) continue;
    const auto clamped = [&](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + length : at, 0, length);
    };
    length = std::max<int64_t>(clamped(ends[i]) - clamped(starts[i]), 0);
  }
  return shape;
}

// ONNX infers an Einsum's rank, but not always its lengths, and does not broadcast them.
void InferEinsumShape(const Graph& graph, const Node& node, std::optional<Shape>& output) {
  const std::optional<Equation> equation = EquationOf(graph, node);
  if (!equation) return;
  std::map<char, int64_t> lengths;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Shape& shape = graph.values[node.inputs[i]].shape.value();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      int64_t& length = lengths.try_emplace(equation->inputs[i][axis], 1).first->second;
      if (length == 1) length = shape[axis];
    }
  }
  output.emplace();
  for (const char label : equation->output) output->push_back(lengths.at(label));
}

}  // namespace

void CorrectOutputShape(Graph& graph, const Node& node) {
  if (node.Input(0) == kNoValue || !graph.values[node.inputs[0]].shape) return;
  const Value& first = graph.values[node.inputs[0]];
  const Shape& input = first.shape.value();
  Value& output = graph.values[node.outputs[0]];
  // ONNX defines these by other operators, and gives them no inference of their own.
  if (node.op == "GroupNormalization" || node.op == "MeanVarianceNormalization") {
    output.type = first.type;
    output.shape = input;
  }
  if (node.op == "Slice" && graph.opset() < 10) output.shape = OldSliceShape(node, input);
  if (node.op == "Einsum") InferEinsumShape(graph, node, output.shape);
  if (!output.shape) return;
  if (node.op.ends_with("Pool") && node.Int("ceil_mode", 0) != 0)
    DropWindowsInPadding(node, input, *output.shape);
  if (node.op == "Resize" || node.op == "Upsample") ScaleInFloat(graph, node, input, *output.shape);
}

}  // namespace assay
