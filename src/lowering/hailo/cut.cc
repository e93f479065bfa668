#include "lowering/hailo/cut.h"

#include <algorithm>

#include "backends/cpu/backend.h"
#include "base/text.h"
#include "engine/pipeline_spec.h"
#include "graph/operands.h"
#include "passes/partition.h"
#include "verify/input_structure.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// A YOLO head weighs its box bins with a convolution after a softmax, which is decoding, and no layer.
bool IsLearnedLayer(const Graph& graph, const Node& node) {
  const auto is_constant = [&](ValueId id) { return graph.ConstantOf(id) != nullptr; };
  if (node.op == "Add" && std::ranges::any_of(node.inputs, is_constant)) {
    const Node* product = ProducerOf(graph, node.inputs[is_constant(node.inputs[0]) ? 1 : 0]);
    return product != nullptr && IsHeavy(*product) && IsLearnedLayer(graph, *product);
  }
  if (!IsHeavy(node) || !is_constant(node.Input(kWeightsOperand))) return false;
  const Node* source = SourceOf(graph, node.inputs[0]);
  return source == nullptr || source->op != "Softmax";
}

std::vector<const Node*> AfterLastLayers(const Graph& graph) {
  const auto is_layer = [&](const Node& node) { return IsLearnedLayer(graph, node); };
  if (std::ranges::none_of(graph.nodes, is_layer)) return {};
  const std::vector<bool> feeds_layer = FindFeeders(graph, is_layer);
  std::vector<const Node*> tail;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (!feeds_layer[i] && !is_layer(graph.nodes[i])) tail.push_back(&graph.nodes[i]);
  }
  return tail;
}

bool Squashes(const Node* node) {
  return MakesProbabilities(node) || node->op == "LogSoftmax" || node->op == "ArgMax";
}

bool WorksOnPlanes(const Node& node) {
  return node.op.starts_with("Conv") || node.op.ends_with("Pool") || node.op == "BatchNormalization" ||
         node.op == "InstanceNormalization" || node.op == "DepthToSpace" || node.op == "SpaceToDepth";
}

bool ReordersAxes(const Node& node) { return node.op == "Transpose" || IsReshape(node) || IsHeavy(node); }

}  // namespace

std::set<ValueId> LeftToHost(const BoundModel& model) {
  const Graph& graph = model.fixed;
  const std::vector<const Node*> tail = AfterLastLayers(graph);
  const bool detects =
      (model.recipe && TraitsOf(model.recipe->task).has_boxes) ||
      std::ranges::any_of(graph.outputs, [&](ValueId id) { return JoinsProbabilities(graph, id); });
  const bool only_squashes =
      std::ranges::any_of(tail, Squashes) && std::ranges::all_of(tail, [&](const Node* node) {
        return Squashes(node) || KeepsValues(graph, *node) || node->op == "Resize";
      });
  std::set<ValueId> values;
  if (!detects && !only_squashes) return values;
  for (const Node* node : tail) values.insert(node->outputs.begin(), node->outputs.end());
  values.erase(kNoValue);
  return values;
}

std::vector<StageInfo> CutForNpu(const BoundModel& model, const std::set<ValueId>& left_to_host) {
  const Graph& graph = model.fixed;
  const std::vector<Part> parts = Partition(graph, left_to_host);
  if (parts.empty() || parts[0].is_fallback) return {};
  if (parts.size() == 1) return StagesOn(kHailoBackend, graph, model.signature);
  std::vector<StageInfo> stages;
  for (const Part& part : parts) {
    const bool needs_runtime =
        part.is_fallback && !DeclinedByCpu(ExtractSubgraph(graph, part.inputs, part.outputs)).empty();
    const char* host = needs_runtime ? "onnxruntime" : "cpu";
    stages.push_back({part.is_fallback ? host : kHailoBackend, NamesOf(graph.Describe(part.inputs)),
                      NamesOf(graph.Describe(part.outputs))});
  }
  return stages;
}

bool HasChannelsFirst(const Graph& graph, ValueId value) {
  const bool is_input = ProducerOf(graph, value) == nullptr;
  const bool has_colors_first = ColorAxis(graph.ShapeOf(value)) == 1;
  while (true) {
    const std::vector<const Node*> next =
        is_input ? ReadersOf(graph, value) : std::vector{ProducerOf(graph, value)};
    if (next.empty() || next[0] == nullptr) return false;
    const Node& node = *next[0];
    if (is_input && IsReshape(node)) return has_colors_first;
    if (WorksOnPlanes(node) || ReordersAxes(node)) return WorksOnPlanes(node);
    const auto computed =
        std::ranges::find_if(node.inputs, [&](ValueId id) { return graph.ConstantOf(id) == nullptr; });
    value = is_input || computed == node.inputs.end() ? node.Output() : *computed;
    if (value == kNoValue || (!is_input && computed == node.inputs.end())) return false;
  }
}

}  // namespace assay
