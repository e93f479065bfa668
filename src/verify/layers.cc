#include "verify/diagnosis.h"

#include <algorithm>

#include "backends/cpu/backend.h"
#include "base/difference.h"
#include "base/element_type.h"
#include "engine/pipeline_spec.h"
#include "passes/half_precision.h"
#include "verify/graph_slices.h"

namespace assay {
namespace {

// A slice in which no layer reads another's result: each such tensor comes in as an input instead.
struct Isolated {
  Graph graph;
  std::vector<Tensor> inputs;
};

Isolated Isolate(const GraphSlice& slice) {
  Isolated isolated = {slice.graph};
  Graph& graph = isolated.graph;
  for (const ValueId input : graph.inputs) isolated.inputs.push_back(slice.values.at(input));
  std::map<ValueId, ValueId> given;
  for (Node& node : graph.nodes) {
    for (ValueId& input : node.inputs) {
      if (std::ranges::count(graph.outputs, input) == 0) continue;
      if (!given.contains(input)) {
        const Tensor& tensor = isolated.inputs.emplace_back(slice.values.at(input));
        const std::string name = graph.values[input].name + " (as the reference has it)";
        given[input] = graph.inputs.emplace_back(graph.AddValue({name, tensor.type(), tensor.shape()}));
      }
      input = given[input];
    }
  }
  return isolated;
}

std::vector<Tensor> RunOnBackend(const CheckContext& context, const Isolated& isolated) {
  Graph graph = isolated.graph;
  NamedTensors inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    Value& value = graph.values[graph.inputs[i]];
    value.shape = isolated.inputs[i].shape();
    inputs[value.name] = isolated.inputs[i];
  }
  PipelineSpec spec = SpecOfPart(graph, BackendOf(context.stages()));
  if (std::ranges::count(context.stages(), kBf16Simulator, &StageInfo::backend) > 0)
    SimulateBf16(spec.stages);
  spec.precision = {context.precision().name, context.precision().half_nodes};
  const NamedTensors named = Pipeline(graph, spec, {context.threads}).Run(inputs);
  std::vector<Tensor> outputs;
  for (const TensorInfo& output : spec.signature.outputs) outputs.push_back(named.at(output.name));
  return outputs;
}

LayerError ErrorOfLayer(const Tensor& expected, const Tensor& actual, Rounding rounding) {
  // Four units in the last place of the peak, since a layer rounds after each of a few nodes.
  constexpr double kHalfRounding = 4.0 / 1024;
  const double difference = LargestDifference(expected, actual);
  if (SizeOf(expected.type()) == 1 && expected.type() != DataType::kBool)
    return {.error = difference, .allowed = 1};
  if (!IsFloat(expected.type())) return {.error = Discrepancy(expected, actual), .allowed = 1e-3};
  const double peak = PeakOf(expected);
  const bool is_half = expected.type() == DataType::kFloat16 || rounding == Rounding::kFloat16;
  const double allowed = rounding == Rounding::kBfloat16 ? 8 * kHalfRounding : is_half ? kHalfRounding : 1e-4;
  return {.error = peak > 0 ? difference / peak : difference, .allowed = allowed};
}

std::vector<LayerError> Compare(const CheckContext& context, const NamedTensors& inputs,
                                Granularity granularity, bool until_wrong) {
  const Rounding rounding = context.reference.rounding();
  std::vector<LayerError> errors;
  if (context.IsPrecompiled()) return errors;
  WalkGraphSlices(context.model, inputs, granularity, context.threads, context.reference.overruled(),
                  [&](const GraphSlice& slice) {
                    Isolated isolated = Isolate(slice);
                    MarkHalf(isolated.graph, context.precision().half_nodes);
                    // Within one graph, the reference passes unrounded values between FP16 nodes.
                    std::vector<Tensor> rounded;
                    if (rounding == Rounding::kFloat16)
                      rounded =
                          CorrectedRuntime(isolated.graph, context.reference.overruled(), context.threads)
                              .Run(isolated.inputs);
                    const std::vector<Tensor> actual = RunOnBackend(context, isolated);
                    for (size_t i = 0; i < actual.size(); ++i) {
                      const ValueId id = slice.graph.outputs[i];
                      LayerError& error = errors.emplace_back(ErrorOfLayer(
                          rounded.empty() ? slice.values.at(id) : rounded[i], actual[i], context.rounding()));
                      error.layer = slice.layers.at(id)->Describe();
                      error.tensor = slice.graph.values[id].name;
                    }
                    return !until_wrong || std::ranges::all_of(errors, &LayerError::IsWithin);
                  });
  return errors;
}

}  // namespace

std::vector<LayerError> CompareLayers(const CheckContext& context, const NamedTensors& inputs) {
  return Compare(context, inputs, Granularity::kLayers, false);
}

std::string DescribeFirstWrongLayer(const CheckContext& context, const NamedTensors& inputs) {
  if (context.IsPrecompiled()) return "The layers inside a precompiled stage cannot be looked at.";
  // Node by node is exact. Layer by layer also runs what a back end fuses.
  std::vector<LayerError> layers = Compare(context, inputs, Granularity::kNodes, true);
  if (std::ranges::all_of(layers, &LayerError::IsWithin))
    layers = Compare(context, inputs, Granularity::kLayers, true);
  const auto wrong = std::ranges::find_if_not(layers, &LayerError::IsWithin);
  if (wrong == layers.end())
    return "No layer is wrong when run alone, so the fault lies between layers, or rounding grows.";
  return Format("The first wrong layer is {}: '{}' is off by {:.2g}.", wrong->layer, wrong->tensor,
                wrong->error);
}

}  // namespace assay
