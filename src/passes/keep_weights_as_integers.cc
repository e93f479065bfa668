#include <algorithm>

#include "base/error.h"
#include "graph/constant_pool.h"
#include "graph/quantized_constants.h"
#include "passes/layers.h"
#include "passes/passes.h"

namespace assay {

void KeepWeightsAsIntegers(Graph& graph) {
  std::multimap<ValueId, const Node*> readers;
  for (const Node& node : graph.nodes) {
    for (const ValueId read : node.Reads()) readers.emplace(read, &node);
  }
  std::vector<Node> remaining;
  for (const Node& node : graph.nodes) {
    const ValueId output = node.Output();
    std::optional<QuantizedTensor> weights;
    if (node.op == "DequantizeLinear" && readers.count(output) == 1 && !node.Has("output_dtype") &&
        graph.values[node.inputs[1]].type == DataType::kFloat32 &&
        std::ranges::count(graph.outputs, output) == 0)
      weights = WithContext(node.Describe(), [&] { return DequantizedOperands(graph, node); });
    const Node* reader = weights ? readers.find(output)->second : nullptr;
    if (reader == nullptr || reader->Input(kWeightsOperand) != output || !NeedsNoFloats(*reader, *weights)) {
      remaining.push_back(node);
      continue;
    }
    if (graph.pool) weights->integers = graph.pool->Share(weights->integers);
    const Shape shape = weights->integers.shape();
    graph.values[output] = {graph.values[output].name, DataType::kFloat32, shape, WithoutElements(shape), {},
                            std::move(weights)};
  }
  graph.nodes = std::move(remaining);
}

}  // namespace assay
