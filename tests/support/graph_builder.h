// Small graphs, written in code.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/schema.h"
#include "support/random.h"

namespace assay {

using Ints = std::vector<int64_t>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

// Shapes are inferred as nodes are added.
class GraphBuilder {
 public:
  explicit GraphBuilder(int opset = 19) { graph_.opsets[""] = opset; }

  ValueId Input(const Shape& shape, DataType type = DataType::kFloat32) {
    graph_.inputs.push_back(graph_.AddValue({.name = NextName(), .type = type, .shape = shape}));
    return graph_.inputs.back();
  }

  ValueId Constant(const Tensor& tensor) { return graph_.AddConstant(NextName(), tensor); }
  ValueId Scalar(float value) { return Constant(Tensor::From<float>({}, {value})); }
  ValueId List(const Ints& values) { return Constant(Tensor::From({std::ssize(values)}, values)); }
  ValueId Weights(const Shape& shape, float scale = 1, float centre = 0) {
    return Constant(random_.Floats(shape, scale, centre));
  }

  std::vector<ValueId> AddWithOutputs(size_t count, const std::string& op, const std::vector<ValueId>& inputs,
                                      const Attributes& attributes = {}) {
    Node node = {.name = NextName(), .op = op, .inputs = inputs, .attributes = attributes};
    while (node.outputs.size() < count) node.outputs.push_back(graph_.AddValue({.name = NextName()}));
    InferOutputs(graph_, node);
    graph_.nodes.push_back(node);
    return node.outputs;
  }

  ValueId Add(const std::string& op, const std::vector<ValueId>& inputs, const Attributes& attributes = {}) {
    return AddWithOutputs(1, op, inputs, attributes)[0];
  }

  // 3x3, keeping the picture's size.
  ValueId Conv(ValueId input, int64_t channels) {
    const ValueId weights = Weights({channels, ShapeOf(input)[1], 3, 3}, 0.3F);
    return Add("Conv", {input, weights, Weights({channels})}, {{"pads", Ints{1, 1, 1, 1}}});
  }

  Shape ShapeOf(ValueId value) const { return *graph_.values[value].shape; }

  Graph Finish(const std::vector<ValueId>& outputs) const {
    Graph graph = graph_;
    graph.outputs = outputs;
    return graph;
  }

 private:
  std::string NextName() const { return "v" + std::to_string(graph_.values.size()); }

  Graph graph_;
  Random random_{1};
};

inline std::vector<Shape> InputShapesOf(const Graph& graph) {
  std::vector<Shape> shapes;
  for (const ValueId input : graph.inputs) shapes.push_back(graph.ShapeOf(input));
  return shapes;
}

inline std::vector<std::string> OpsOf(const Graph& graph) {
  std::vector<std::string> ops;
  for (const Node& node : graph.nodes) ops.push_back(node.op);
  return ops;
}

}  // namespace assay
