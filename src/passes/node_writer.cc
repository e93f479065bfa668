#include "passes/node_writer.h"

#include <algorithm>

#include "base/error.h"

namespace assay {

ValueId NodeWriter::Constant(const Tensor& tensor, std::optional<QuantizedTensor> quantized) {
  return graph_.AddConstant(Format("{} {}", original_.name, graph_.values.size()), tensor,
                            std::move(quantized));
}

ValueId NodeWriter::Add(std::string op, std::vector<ValueId> inputs, const Shape& shape,
                        std::map<std::string, Attribute, std::less<>> attributes) {
  const ValueId output =
      graph_.AddValue({Format("{} {}", original_.name, graph_.values.size()), DataType::kFloat32, shape});
  nodes_.push_back({.name = original_.name,
                    .op = std::move(op),
                    .inputs = std::move(inputs),
                    .outputs = {output},
                    .attributes = std::move(attributes),
                    .half = original_.half});
  return output;
}

ValueId NodeWriter::Elementwise(std::string op, std::vector<ValueId> inputs) {
  Shape shape;
  for (const ValueId input : inputs) shape = Broadcast(shape, ShapeOf(input));
  return Add(std::move(op), std::move(inputs), shape);
}

ValueId NodeWriter::IsNan(ValueId value) {
  const ValueId result = Elementwise("IsNaN", {value});
  graph_.values[result].type = DataType::kBool;
  return result;
}

ValueId NodeWriter::Quantize(ValueId value, ValueId scale, ValueId zero_point, DataType type) {
  const ValueId result = Add("QuantizeLinear", {value, scale, zero_point}, ShapeOf(value));
  graph_.values[result].type = type;
  return result;
}

ValueId NodeWriter::Reshape(ValueId value, const Shape& shape) {
  if (ShapeOf(value) == shape) return value;
  const Tensor* constant = graph_.ConstantOf(value);
  return constant == nullptr ? Add("Reshape", {value}, shape) : Constant(constant->Reshaped(shape));
}

ValueId NodeWriter::Transpose(ValueId value, const AxisOrder& order) {
  if (std::ranges::is_sorted(order)) return value;
  const Layout layout = Layout::Dense(ShapeOf(value)).Transposed(order);
  if (const Tensor* constant = graph_.ConstantOf(value)) return Constant(Materialize(*constant, layout));
  return Add("Transpose", {value}, layout.shape,
             {{"perm", std::vector<int64_t>(order.begin(), order.end())}});
}

ValueId NodeWriter::MatMul(ValueId left, ValueId right) {
  Shape rows = ShapeOf(left);
  Shape columns = ShapeOf(right);
  rows.back() = columns[columns.size() - 2] = 1;
  return Add("MatMul", {left, right}, Broadcast(rows, columns));
}

ValueId NodeWriter::Slice(ValueId value, int axis, int64_t start, int64_t count) {
  Shape shape = ShapeOf(value);
  if (shape[axis] == count) return value;
  shape[axis] = count;
  const auto list = [&](int64_t only) { return Constant(Tensor::From<int64_t>({1}, {only})); };
  return Add("Slice", {value, list(start), list(start + count), list(axis)}, shape);
}

ValueId NodeWriter::Concat(const std::vector<ValueId>& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Shape shape = ShapeOf(parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) shape[axis] += ShapeOf(parts[i])[axis];
  return Add("Concat", parts, shape, {{"axis", int64_t{axis}}});
}

std::vector<Node> NodeWriter::FinishAll(const std::vector<ValueId>& results) && {
  for (size_t i = 0; i < results.size(); ++i) {
    const ValueId output = original_.Output(i);
    if (output == kNoValue) continue;
    // Renaming a result, where a node of ours writes it, spares the planner a copy into a model's output.
    const auto writes = [&](const Node& node) { return node.outputs[0] == results[i]; };
    if (const auto writer = std::ranges::find_if(nodes_, writes);
        writer != nodes_.end() && std::ranges::count(results, results[i]) == 1) {
      writer->outputs = {output};
      for (Node& node : nodes_) std::ranges::replace(node.inputs, results[i], output);
    } else {
      Add("Identity", {results[i]}, ShapeOf(results[i]));
      nodes_.back().outputs = {output};
    }
  }
  return std::move(nodes_);
}

std::vector<Node> NodeWriter::Finish(ValueId result) && {
  if (nodes_.empty() || nodes_.back().outputs[0] != result) Add("Identity", {result}, ShapeOf(result));
  nodes_.back().outputs = {original_.outputs[0]};
  return std::move(nodes_);
}

void ExpandNodes(Graph& graph, const std::function<ValueId(NodeWriter&, const Node&)>& expand) {
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes) {
    NodeWriter writer(graph, node);
    const ValueId result = WithContext(node.Describe(), [&] { return expand(writer, node); });
    if (result == kNoValue || graph.values[result].shape != graph.values[node.outputs[0]].shape) {
      nodes.push_back(node);
    } else {
      std::ranges::move(std::move(writer).Finish(result), std::back_inserter(nodes));
    }
  }
  graph.nodes = std::move(nodes);
  RemoveDeadNodes(graph);
}

}  // namespace assay
