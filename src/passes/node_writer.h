// Writing the nodes that stand for one other node.
#pragma once

#include <functional>

#include "base/layout.h"
#include "graph/graph.h"

namespace assay {

// Each function adds a node and returns its output. Moving a constant's elements gives another constant, so
// that weights remain weights. The nodes take their name and precision from the original.
class NodeWriter {
 public:
  NodeWriter(Graph& graph, const Node& original) : graph_(graph), original_(original) {}

  const Graph& graph() const { return graph_; }
  Node& last() { return nodes_.back(); }
  Shape ShapeOf(ValueId value) const { return graph_.ShapeOf(value); }

  ValueId Constant(const Tensor& tensor, std::optional<QuantizedTensor> quantized = {});
  ValueId Scalar(float value) { return Constant(Tensor::From<float>({}, {value})); }
  ValueId Add(std::string op, std::vector<ValueId> inputs, const Shape& shape,
              std::map<std::string, Attribute, std::less<>> attributes = {});
  // For an operator that broadcasts its inputs.
  ValueId Elementwise(std::string op, std::vector<ValueId> inputs);
  ValueId IsNan(ValueId value);
  // The zero point may be omitted.
  ValueId Quantize(ValueId value, ValueId scale, ValueId zero_point, DataType type);
  ValueId Reshape(ValueId value, const Shape& shape);
  ValueId Transpose(ValueId value, const AxisOrder& order);
  // Both have the same rank, of at least 2.
  ValueId MatMul(ValueId left, ValueId right);
  ValueId Slice(ValueId value, int axis, int64_t start, int64_t count);
  ValueId Concat(const std::vector<ValueId>& parts, int axis);

  // Returns the nodes, with one more that makes `result` the original's first output.
  std::vector<Node> Finish(ValueId result) &&;
  // The same, with a result for each of the original's outputs, omitted ones included.
  std::vector<Node> FinishAll(const std::vector<ValueId>& results) &&;

 private:
  Graph& graph_;
  const Node& original_;
  std::vector<Node> nodes_;
};

// Calls `expand` on each node in order. Where it returns a value, the nodes that it has written take that
// node's place.
void ExpandNodes(Graph& graph, const std::function<ValueId(NodeWriter&, const Node&)>& expand);

// Each returns the result, or kNoValue for a form that it does not expand.
ValueId ExpandEinsum(NodeWriter& writer, const Node& node);
ValueId ExpandAttention(NodeWriter& writer, const Node& node);

// Unrolls each LSTM and GRU that ReadRecurrence accepts.
void ExpandRecurrences(Graph& graph);

}  // namespace assay
