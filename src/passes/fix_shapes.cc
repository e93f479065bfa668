#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/limits.h"
#include "graph/constant_pool.h"
#include "graph/onnx.h"
#include "graph/operands.h"
#include "graph/quantized_constants.h"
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

// Returns the node's constant outputs. Empty if they can be computed only at run time.
std::vector<Tensor> Fold(const Graph& graph, const Node& node, const Evaluator& evaluator) {
  if (const std::optional<Tensor> shape = EvaluateShapeQuery(graph, node)) return {*shape};
  if (!IsConstantNode(graph, node)) return {};
  std::vector<Tensor> results = EvaluateShapeArithmetic(graph, node);
  return results.empty() && evaluator ? evaluator(Isolate(graph, node)) : results;
}

// Returns the quantised form of a folded node's output. It starts at a DequantizeLinear, and passes through
// views such as Transpose.
std::optional<QuantizedTensor> QuantizedOutput(const Graph& graph, const Node& node, size_t output) {
  if (graph.values[node.outputs[output]].type != DataType::kFloat32) return std::nullopt;
  if (node.op == "DequantizeLinear") return DequantizedOperands(graph, node);
  if (!IsView(graph, node) || !graph.values[node.inputs[0]].quantized) return std::nullopt;
  const auto& [integers, scales] = graph.values[node.inputs[0]].quantized.value();
  std::optional<Layout> scales_view =
      ViewOf(graph, node, output, Layout::Dense(scales.shape()).BroadcastTo(integers.shape()));
  if (!scales_view) return std::nullopt;
  for (int axis = 0; axis < scales_view->rank(); ++axis) {
    if (scales_view->strides[axis] == 0) scales_view->shape[axis] = 1;
  }
  return QuantizedTensor{
      Materialize(integers, ViewOf(graph, node, output, Layout::Dense(integers.shape())).value()),
      Materialize(scales, *scales_view)};
}

}  // namespace

void FixShapes(Graph& graph, std::span<const Shape> input_shapes, const Evaluator& evaluator) {
  Expect(input_shapes.size() == graph.inputs.size(), "a shape for each input");
  for (size_t i = 0; i < input_shapes.size(); ++i) graph.values[graph.inputs[i]].shape = input_shapes[i];

  std::vector<Node> remaining;
  int64_t computed = 0;
  for (std::deque<Node> waiting(graph.nodes.begin(), graph.nodes.end()); !waiting.empty();) {
    const Node node = std::move(waiting.front());
    waiting.pop_front();
    if (const auto condition =
            node.op == "If" && node.Output() != kNoValue ? ScalarOf(graph, node.inputs[0]) : std::nullopt) {
      const std::vector<Node> branch =
          WithContext(node.Describe(), [&] { return InlineBranch(graph, node, *condition != 0); });
      waiting.insert(waiting.begin(), branch.begin(), branch.end());
      continue;
    }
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
      value.constant = graph.pool ? graph.pool->Share(results[i]) : results[i];
      if (results[i].size() > 0) value.quantized = QuantizedOutput(graph, node, i);
    }
    if (results.empty()) remaining.push_back(node);
  }
  graph.nodes = std::move(remaining);
  RemoveDeadNodes(graph);
}

}  // namespace assay
