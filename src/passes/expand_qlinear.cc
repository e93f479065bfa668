#include <algorithm>

#include "graph/operands.h"
#include "graph/qlinear.h"
#include "graph/quantized_constants.h"
#include "passes/layers.h"
#include "passes/node_writer.h"
#include "passes/passes.h"

namespace assay {
namespace {

// Whether the operand that starts at `first` is a constant, or has one scale and one zero point.
bool CanDequantize(const Graph& graph, const Node& node, size_t first) {
  const Value& value = graph.values[node.inputs[first]];
  if (!value.HasFixedShape() || ElementCount(*value.shape) == 0) return false;
  if (QuantParamsOf(graph, node, first + 1, value.type)) return true;
  const auto is_list = [&](ValueId id) {
    return id == kNoValue || (graph.ConstantOf(id) != nullptr && graph.ShapeOf(id).size() <= 1);
  };
  return first == 3 && value.constant && SizeOf(value.type) == 1 && is_list(node.inputs[4]) &&
         is_list(node.Input(5));
}

ValueId DequantizeOperand(NodeWriter& writer, const Node& node, const Node& in_float, size_t first) {
  const Graph& graph = writer.graph();
  const ValueId operand = node.inputs[first];
  const Tensor* stored = graph.ConstantOf(operand);
  if (stored == nullptr) {
    return writer.Add("DequantizeLinear", {operand, node.inputs[first + 1], node.Input(first + 2)},
                      writer.ShapeOf(operand));
  }
  const int64_t axis = in_float.op == "Conv" || node.Int("transB", 0) != 0 ? 0 : -1;
  const QuantizedTensor exact = WithoutZeroPoints(*stored, ConstantOperand(graph, node, first + 1),
                                                  graph.ConstantOf(node.Input(first + 2)), axis);
  const bool is_layer = first == 3 && NeedsNoFloats(in_float, exact);
  return writer.Constant(is_layer ? WithoutElements(stored->shape()) : Dequantized(exact), exact);
}

// Returns kNoValue for a bias that is not a constant with a value for each scale of the weights.
ValueId DequantizeBias(NodeWriter& writer, const Node& node, size_t index) {
  const Graph& graph = writer.graph();
  const Tensor* stored = graph.ConstantOf(node.inputs[index]);
  const std::optional<float> input_scale = ScalarOf(graph, node.inputs[1]);
  const Tensor scales = ConstantOperand(graph, node, 4).As(DataType::kFloat32);
  if (stored == nullptr || !input_scale || (scales.size() > 1 && scales.size() != stored->size()))
    return kNoValue;
  Tensor bias = stored->As(DataType::kFloat32).Clone();
  const float factor = *input_scale * node.Get("alpha", 1.0F);
  for (int64_t i = 0; float& value : bias.values<float>())
    value *= factor * scales.values<float>()[i++ % scales.size()];
  return writer.Constant(bias);
}

ValueId ExpandQLinearNode(NodeWriter& writer, const Node& node, const QLinearForm& form) {
  const Graph& graph = writer.graph();
  const DataType type = graph.values[node.outputs[0]].type;
  const auto can_dequantize = [&](size_t first) { return CanDequantize(graph, node, first); };
  if (!std::ranges::all_of(form.operands, can_dequantize) ||
      (type != DataType::kFloat32 && !QuantParamsOf(graph, node, form.result_scale, type)))
    return kNoValue;
  Node in_float = {.op = form.op, .attributes = node.attributes};
  for (const size_t first : form.operands)
    in_float.inputs.push_back(DequantizeOperand(writer, node, in_float, first));
  if (form.bias && node.Input(*form.bias) != kNoValue &&
      in_float.inputs.emplace_back(DequantizeBias(writer, node, *form.bias)) == kNoValue)
    return kNoValue;
  const ValueId result =
      writer.Add(form.op, in_float.inputs, writer.ShapeOf(node.outputs[0]), node.attributes);
  if (type == DataType::kFloat32) return result;
  return writer.Quantize(result, node.inputs[form.result_scale], node.Input(form.result_scale + 1), type);
}

}  // namespace

// Between QLinear operators, pools and reshapes work on the integers. They move to the float side too, so
// that every QuantizeLinear is read by a DequantizeLinear.
void ExpandQLinear(Graph& graph) {
  std::map<ValueId, std::array<ValueId, 2>> parameters;  // The scale and zero point of 8-bit results.
  ExpandNodes(graph, [&](NodeWriter& writer, const Node& node) {
    const ValueId output = node.Output();
    if (output == kNoValue || !graph.values[output].HasFixedShape()) return kNoValue;
    const DataType type = graph.values[output].type;
    if (node.op == "QuantizeLinear" && QuantParamsOf(graph, node, 1, type))
      parameters[output] = {node.inputs[1], node.Input(2)};
    if (const std::optional<QLinearForm> form = QLinearFormOf(graph, node)) {
      const ValueId result = ExpandQLinearNode(writer, node, *form);
      if (result != kNoValue && type != DataType::kFloat32)
        parameters[output] = {node.inputs[form->result_scale], node.Input(form->result_scale + 1)};
      return result;
    }
    if (node.outputs.size() > 1 || !parameters.contains(node.Input(0)) || !SelectsElements(graph, node))
      return kNoValue;
    const auto [scale, zero_point] = parameters[output] = parameters.at(node.inputs[0]);
    std::vector<ValueId> inputs = node.inputs;
    inputs[0] = writer.Add("DequantizeLinear", {inputs[0], scale, zero_point}, writer.ShapeOf(inputs[0]));
    return writer.Quantize(writer.Add(node.op, inputs, writer.ShapeOf(output), node.attributes), scale,
                           zero_point, type);
  });
}

}  // namespace assay
