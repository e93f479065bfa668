#include "verify/raw_outputs.h"

#include <algorithm>

#include "engine/pipeline_spec.h"
#include "verify/tracing.h"

namespace assay {
namespace {

bool Selects(const Node& node) {
  return node.op == "NonMaxSuppression" || node.op == "NonZero" || node.op == "Compress" || node.op == "TopK";
}

// The sums of an integer product mean nothing until they have been cast and multiplied by their scale.
ValueId ScaledResultOf(const Graph& graph, const Node& layer) {
  ValueId value = layer.Output();
  for (const std::string_view op : {"Cast", "Mul"}) {
    const std::vector<const Node*> readers = ReadersOf(graph, value);
    if (!layer.op.ends_with("Integer") || readers.size() != 1 || readers[0]->op != op) break;
    value = readers[0]->Output();
  }
  return value;
}

// The results of the convolutions and products that no other of known shape follows.
std::vector<ValueId> LastLayers(const Graph& graph) {
  const auto is_layer = [&](const Node& node) {
    return IsHeavy(node) && graph.values[node.Output()].HasFixedShape();
  };
  const std::vector<bool> feeds_layer = FindFeeders(graph, is_layer);
  std::vector<ValueId> last;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    if (!feeds_layer[i] && is_layer(graph.nodes[i])) last.push_back(ScaledResultOf(graph, graph.nodes[i]));
  }
  return last;
}

ValueId BeforeSquashing(const Graph& graph, ValueId value) {
  const Node* source = SourceOf(graph, value);
  if (source == nullptr) return value;
  const bool hides = source->op == "Sigmoid" || source->op == "Softmax" || source->op == "ArgMax";
  if (hides) return BeforeSquashing(graph, source->inputs[0]);
  // A mask is often resized or thresholded after its sigmoid.
  const bool follows = source->op == "Resize" || source->op == "Greater" || source->op == "Less";
  const ValueId earlier = follows ? BeforeSquashing(graph, source->inputs[0]) : value;
  return source->op == "Resize" && earlier == source->inputs[0] ? value : earlier;
}

std::vector<ValueId> RawValues(const Graph& graph) {
  std::vector<ValueId> values;
  const auto is_head = [&](ValueId output) { return JoinsProbabilities(graph, output); };
  if (std::ranges::any_of(graph.nodes, Selects) || std::ranges::any_of(graph.outputs, is_head))
    values = LastLayers(graph);
  for (const ValueId output : graph.outputs) {
    const ValueId raw = BeforeSquashing(graph, output);
    const bool is_computed = ProducerOf(graph, raw) != nullptr;
    if (std::ranges::count(values, raw) == 0) values.push_back(is_computed ? raw : output);
  }
  return values;
}

}  // namespace

RawOutputs::RawOutputs(CheckContext& context) : context_(context) {
  const BoundModel& model = context.model;
  // A precompiled stage can be cut only where it ends.
  const std::vector<ValueId> values =
      context.IsPrecompiled()
          ? model.fixed.FindAll(context.stages()[0].outputs)
          : RawValues(ExtractSubgraph(model.fixed, model.fixed.inputs, model.OutputsInUse(model.fixed)));
  if (values == model.fixed.outputs ||
      (context.IsPrecompiled() && context.stages()[0].inputs.size() < model.fixed.inputs.size()))
    return;

  // A value inside the branch of an If is known only to the graph in which that branch is inlined.
  const Graph& whole = std::ranges::max(values) < std::ssize(model.graph.values) ? model.graph : model.fixed;
  Graph graph = ExtractSubgraph(whole, whole.inputs, values);
  for (const ValueId id : values) graph.values[id].type = model.fixed.values[id].type;
  // The raw tensors need not have a row for each sample, so they are run at the model's own batch.
  PipelineSpec spec = context.pipeline.spec();
  spec.signature.batch = {model.sample_batch, model.sample_batch, model.sample_batch};
  spec.signature.inputs = model.fixed.Describe(model.fixed.inputs);
  spec.signature.outputs = model.fixed.Describe(values);
  ApplyInputShapes(graph, spec.signature);
  spec.stages =
      StagesOn(spec.precompiled ? spec.stages[0].backend : BackendOf(spec.stages), graph, spec.signature);
  source_.emplace(graph, RuntimeOptions{.threads = context.threads});
  engine_ = std::make_unique<Pipeline>(graph, std::move(spec), PipelineOptions{context.threads});
}

RawOutputs::Pair RawOutputs::Run(const NamedTensors& inputs) {
  if (source_) return {source_->Run(inputs), engine_->Run(inputs)};
  return {context_.reference.Run(inputs), context_.Run(inputs)};
}

const RawOutputs::Pair& RawOutputs::OfSample(size_t index) {
  if (!samples_.contains(index)) {
    samples_[index] = source_ ? Run(context_.samples.items[index].inputs)
                              : Pair{context_.reference.answers()[index], context_.answers()[index]};
  }
  return samples_[index];
}

}  // namespace assay
