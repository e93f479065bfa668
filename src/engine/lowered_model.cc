// It is ONNX in the model's own opset. Scales by channel need a later one, so quantised weights come from an
// operator of ours, which multiplies its two inputs.
#include "engine/lowered_model.h"

#include <algorithm>

#include "base/error.h"
#include "base/layout.h"
#include "graph/onnx.h"
#include "graph/quantized_constants.h"
#include "passes/layers.h"

namespace assay {
namespace {

constexpr const char* kWeightsDomain = "assay.lowered";
constexpr const char* kWeightsOp = "assay.lowered::QuantizedWeights";

}  // namespace

std::string WriteLoweredModel(const Manifest& manifest, const Graph& model) {
  constexpr size_t kMostBytes = size_t{1} << 30;  // Well within what one ONNX file can hold.
  const Quantization& quantization = manifest.pipeline.precision.quantization;
  if (manifest.backend != "cpu" || quantization.layers.empty() || quantization.is_symmetric ||
      !manifest.other_sizes.empty() || manifest.splits_frames)
    return {};
  Graph graph = InsertQuantization(model, quantization, WeightForm::kRounded);
  std::vector<Node> nodes;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const Value value = graph.values[id];
    if (!value.quantized) continue;
    nodes.push_back({value.name,
                     kWeightsOp,
                     {graph.AddConstant(value.name + " integers", value.quantized->integers),
                      graph.AddConstant(value.name + " scales", value.quantized->scales)},
                     {id}});
    graph.values[id] = {value.name};
  }
  graph.nodes.insert(graph.nodes.begin(), nodes.begin(), nodes.end());
  graph.opsets[kWeightsDomain] = 1;
  size_t bytes = 0;
  for (const Value& value : graph.values) bytes += value.constant ? value.constant->bytes().size() : 0;
  return bytes <= kMostBytes ? WriteOnnx(graph) : std::string();
}

Graph ParseLoweredModel(std::string bytes) {
  Graph graph = ParseAndFreeModel({std::move(bytes)}).graph;
  for (const Node& node : graph.nodes) {
    if (node.op != kWeightsOp) continue;
    const Tensor* integers = graph.ConstantOf(node.Input(0));
    const Tensor* scales = graph.ConstantOf(node.Input(1));
    const auto reads_it = [&](const Node& one) { return one.Input(kWeightsOperand) == node.Output(); };
    const auto layer = std::ranges::find_if(graph.nodes, reads_it);
    if (integers == nullptr || scales == nullptr || node.Output() == kNoValue || layer == graph.nodes.end() ||
        integers->type() != DataType::kInt8 ||
        Broadcast(integers->shape(), scales->shape()) != integers->shape() ||
        integers->shape().size() != scales->shape().size())
      ThrowInvalid("its INT8 model is damaged; build the engine again");
    const QuantizedTensor weights = {*integers, *scales};
    Value& value = graph.values[node.Output()];
    value = {.name = value.name,
             .type = DataType::kFloat32,
             .shape = integers->shape(),
             .constant =
                 NeedsNoFloats(*layer, weights) ? WithoutElements(integers->shape()) : Dequantized(weights),
             .quantized = weights};
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.op == kWeightsOp; });
  graph.opsets.erase(kWeightsDomain);
  RemoveDeadNodes(graph);
  return graph;
}

}  // namespace assay
