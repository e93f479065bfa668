#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "graph/schema.h"
#include "passes/passes.h"
#include "passes/shape_arithmetic.h"

namespace assay {
namespace {

bool IsConstantNode(const Graph& graph, const Node& node) {
  if (node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial" ||
      node.op == "Dropout") {
    return false;
  }
  const auto is_constant = [&](ValueId id) {
    return graph.values[id].constant || graph.values[id].opaque_constant;
  };
  const auto fits_tensor = [&](ValueId id) { return id != kNoValue && SizeOf(graph.values[id].type) > 0; };
  return std::ranges::all_of(node.Reads(), is_constant) && std::ranges::all_of(node.outputs, fits_tensor);
}

// The node alone, with only the values that it touches.
Graph Isolate(const Graph& graph, Node node) {
  Graph alone{.opsets = graph.opsets};
  std::map<ValueId, ValueId> ids;
  for (std::vector<ValueId>* list : {&node.inputs, &node.captured, &node.outputs}) {
    for (ValueId& id : *list) {
      if (id == kNoValue) continue;
      if (!ids.contains(id)) ids[id] = alone.AddValue(graph.values[id]);
      id = ids[id];
    }
  }
  alone.outputs = node.outputs;
  alone.nodes.push_back(std::move(node));
  return alone;
}

int64_t ElementsIn(const Graph& graph, const std::vector<ValueId>& ids) {
  int64_t total = 0;
  for (const ValueId id : ids) {
    if (id == kNoValue || !graph.values[id].HasFixedShape()) continue;
    const int64_t count = ElementCount(graph.ShapeOf(id));
    if (count > kMostTensorElements) {
      ThrowUnsupported("'{}' {} has {} elements, and the limit is {}: use a smaller size or batch",
                       graph.values[id].name, ToString(graph.ShapeOf(id)), count, kMostTensorElements);
    }
    total += count;
  }
  return total;
}

// Empty if the node has to wait for the model to run.
std::vector<Tensor> Fold(const Graph& graph, const Node& node, const Evaluator& evaluator) {
  if (const std::optional<Tensor> shape = EvaluateShapeQuery(graph, node)) return {*shape};
  if (!IsConstantNode(graph, node)) return {};
  std::vector<Tensor> results = EvaluateShapeArithmetic(graph, node);
  return results.empty() && evaluator ? evaluator(Isolate(graph, node)) : results;
}

}  // namespace

void FixShapes(Graph& graph, std::span<const Shape> input_shapes, const Evaluator& evaluator) {
  Expect(input_shapes.size() == graph.inputs.size(), "a shape for each input");
  for (size_t i = 0; i < input_shapes.size(); ++i) graph.values[graph.inputs[i]].shape = input_shapes[i];

  std::vector<Node> remaining;
  int64_t computed = 0;
  for (const Node& node : graph.nodes) {
    for (const ValueId output : node.outputs) {
      if (output != kNoValue) graph.values[output].shape.reset();
    }
    const std::vector<Tensor> results = WithContext(node.Describe(), [&] {
      InferOutputs(graph, node);
      const int64_t growth = ElementsIn(graph, node.outputs) - ElementsIn(graph, node.inputs);
      if (growth > 0 && IsConstantNode(graph, node)) computed += growth;
      if (computed > kMostComputedElements)
        ThrowUnsupported("the model computes constants of over {} elements: export it with them stored",
                         kMostComputedElements);
      return Fold(graph, node, evaluator);
    });
    for (size_t i = 0; i < results.size(); ++i) {
      Value& value = graph.values[node.outputs[i]];
      value.shape = results[i].shape();
      value.constant = results[i];
    }
    if (results.empty()) remaining.push_back(node);
  }
  graph.nodes = std::move(remaining);
  RemoveDeadNodes(graph);
}

}  // namespace assay
