#include "verify/layers.h"

#include <algorithm>
#include <set>

#include "backends/registry.h"
#include "base/element_type.h"
#include "engine/batching.h"
#include "verify/difference.h"

namespace assay {
namespace {

constexpr int64_t kStretchElements = int64_t{32} << 20;

bool IsHeavy(const Node& node) {
  return node.op.starts_with("Conv") || node.op == "Gemm" || node.op == "MatMul";
}

// 8-bit weights stay as they are, so that a back end treats each layer as it does in the whole model.
Graph WithShapes(const Subject& subject) {
  Graph graph = subject.graph;
  FixShapes(graph, InputShapes(subject.manifest, subject.solo), [](const Graph& alone) {
    return alone.nodes[0].op == "DequantizeLinear" ? std::vector<Tensor>() : EvaluateConstants(alone);
  });
  return graph;
}

// A graph in which nothing reads what a layer wrote: each reader has an input of its own for it.
Graph Isolated(Graph graph, std::vector<ValueId>& sources) {
  std::map<ValueId, ValueId> given;
  for (Node& node : graph.nodes) {
    for (ValueId& input : node.inputs) {
      if (std::ranges::count(graph.outputs, input) == 0 || graph.values[input].type == DataType::kUnknown)
        continue;
      if (!given.contains(input)) {
        Value value = graph.values[input];
        value.name += " (as the reference has it)";
        given[input] = graph.inputs.emplace_back(graph.AddValue(value));
        sources.push_back(input);
      }
      input = given[input];
    }
  }
  return graph;
}

class LayerWalk {
 public:
  LayerWalk(const Trial& trial, const NamedTensors& inputs)
      : trial_(trial), graph_(WithShapes(trial.subject)) {
    for (const ValueId input : graph_.inputs) {
      known_[input] = inputs.at(graph_.values[input].name);
      varying_.insert(input);
    }
    ends_.insert(graph_.outputs.begin(), graph_.outputs.end());
    for (size_t i = 0; i < graph_.nodes.size(); ++i) Survey(graph_.nodes[i], i);
  }

  std::vector<LayerError> Run() && {
    size_t first = 0;
    int64_t elements = 0;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const ValueId output = graph_.nodes[i].outputs[0];
      const bool ends_layer = ends_.contains(output) && graph_.values[output].HasFixedShape();
      if (ends_layer) elements += ElementCount(graph_.ShapeOf(output));
      if (i + 1 < graph_.nodes.size() && (!ends_layer || elements < kStretchElements)) continue;
      CompareStretch(first, i + 1);
      first = i + 1;
      elements = 0;
    }
    return std::move(errors_);
  }

 private:
  void Survey(const Node& node, size_t index) {
    bool varies = false;
    const Node* heavy = IsHeavy(node) ? &node : nullptr;
    for (const ValueId read : node.Reads()) {
      last_read_[read] = index;
      if (!varying_.contains(read)) continue;
      varies = true;
      const bool is_dequantized = layers_.contains(read) && layers_[read]->op == "DequantizeLinear";
      if (IsHeavy(node) && !is_dequantized) ends_.insert(read);
      if (heavy == nullptr && !ends_.contains(read) && layers_.contains(read) && IsHeavy(*layers_[read]))
        heavy = layers_[read];
    }
    if (!varies) return;
    for (const ValueId output : node.outputs) {
      varying_.insert(output);
      layers_[output] = heavy == nullptr ? &node : heavy;
      if (Quantizes(node)) ends_.insert(output);
    }
  }

  // Its outputs are the layers' ends, and whatever a later stretch needs.
  Graph Stretch(size_t first, size_t end) const {
    Graph part = {.values = graph_.values, .opsets = graph_.opsets};
    for (size_t i = 0; i < end; ++i) {
      const Node& node = graph_.nodes[i];
      const bool varies = std::ranges::any_of(node.outputs, [&](ValueId id) { return layers_.contains(id); });
      if (i >= first || !varies) part.nodes.push_back(node);
      for (const ValueId output : node.outputs) {
        const bool is_needed =
            ends_.contains(output) || (last_read_.contains(output) && last_read_.at(output) >= end);
        if (i >= first && varies && output != kNoValue && is_needed) part.outputs.push_back(output);
      }
    }
    for (const auto& [id, tensor] : known_) {
      part.inputs.push_back(id);
      part.values[id].type = tensor.type();
      part.values[id].shape = tensor.shape();
    }
    RemoveDeadNodes(part);
    return part;
  }

  std::vector<Tensor> Known(const std::vector<ValueId>& ids) const {
    std::vector<Tensor> tensors;
    tensors.reserve(ids.size());
    for (const ValueId id : ids) tensors.push_back(known_.at(id));
    return tensors;
  }

  std::vector<Tensor> RunOnBackend(const Graph& graph, const std::vector<Tensor>& inputs) const {
    const Backend& backend = FindBackend(trial_.stages.front().backend);
    CompileOptions options = {.threads = trial_.threads, .evaluator = EvaluateConstants};
    std::vector<DeviceTensor> operands;
    for (const Tensor& input : inputs) {
      options.input_shapes.push_back(input.shape());
      operands.push_back(backend.Upload(input));
    }
    const std::unique_ptr<Program> program = backend.Compile(graph, options);
    std::vector<Tensor> outputs;
    for (const DeviceTensor& output : program->NewSession()->Run(operands, nullptr))
      outputs.push_back(backend.Download(output));
    return outputs;
  }

  void CompareStretch(size_t first, size_t end) {
    const Graph chained = Stretch(first, end);
    if (chained.outputs.empty()) return;
    std::vector<Tensor> expected = Runtime(chained, {.threads = trial_.threads}).Run(Known(chained.inputs));
    for (size_t i = 0; i < expected.size(); ++i) known_[chained.outputs[i]] = expected[i];

    std::vector<ValueId> sources = chained.inputs;
    Graph isolated = Isolated(chained, sources);
    const std::vector<Tensor> inputs = Known(sources);
    for (size_t i = 0; i < inputs.size(); ++i) isolated.values[isolated.inputs[i]].shape = inputs[i].shape();
    // Within one graph, the reference passes unrounded values between FP16 nodes.
    if (trial_.reference.rounding() == Rounding::kFloat16)
      expected = Runtime(isolated, {.threads = trial_.threads}).Run(inputs);

    const std::vector<Tensor> actual = RunOnBackend(isolated, inputs);
    for (size_t i = 0; i < actual.size(); ++i)
      errors_.push_back(Judge(chained.outputs[i], expected[i], actual[i]));
    std::erase_if(known_, [&](const auto& entry) {
      return !last_read_.contains(entry.first) || last_read_.at(entry.first) < end;
    });
  }

  LayerError Judge(ValueId id, const Tensor& expected, const Tensor& actual) const {
    // Four units in the last place of the peak, since a layer rounds after each of a few nodes.
    constexpr double kHalfRounding = 4.0 / 1024;
    LayerError layer = {.layer = layers_.at(id)->Describe(),
                        .tensor = graph_.values[id].name,
                        .error = LargestDifference(expected, actual),
                        .allowed = 1,
                        .peak = PeakOf(expected)};
    if (!IsFloat(expected.type())) return layer;
    if (layer.peak > 0) layer.error /= layer.peak;
    const bool is_half =
        expected.type() == DataType::kFloat16 || trial_.reference.rounding() == Rounding::kFloat16;
    layer.allowed = is_half ? kHalfRounding : 1e-4;
    return layer;
  }

  const Trial& trial_;
  const Graph graph_;
  std::set<ValueId> varying_;  // What depends on the inputs.
  std::set<ValueId> ends_;
  std::map<ValueId, const Node*> layers_;
  std::map<ValueId, size_t> last_read_;
  std::map<ValueId, Tensor> known_;
  std::vector<LayerError> errors_;
};

}  // namespace

std::vector<LayerError> CompareLayers(const Trial& trial, const NamedTensors& inputs) {
  return LayerWalk(trial, inputs).Run();
}

}  // namespace assay
