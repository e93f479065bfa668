#include "verify/graph_slices.h"

#include <ranges>

#include "engine/batching.h"
#include "passes/passes.h"
#include "verify/tracing.h"

namespace assay {
namespace {

constexpr int64_t kSliceElements = int64_t{32} << 20;

// 8-bit weights stay as they are, so that a back end treats each layer as it does in the whole model.
Graph WithShapes(const BoundModel& model) {
  Graph graph = model.graph;
  FixShapes(graph, InputShapes(model.signature, model.sample_batch), [](const Graph& alone) {
    return alone.nodes[0].op == "DequantizeLinear" ? std::vector<Tensor>() : EvaluateConstants(alone);
  });
  return graph;
}

class Walk {
 public:
  Walk(const BoundModel& model, const NamedTensors& inputs, Granularity granularity)
      : graph_(WithShapes(model)) {
    for (const ValueId input : graph_.inputs) known_[input] = inputs.at(graph_.values[input].name);
    ends_.insert(graph_.outputs.begin(), graph_.outputs.end());
    for (size_t i = 0; i < graph_.nodes.size(); ++i) Survey(graph_.nodes[i], i, granularity);
    // Only what is surely a tensor, of a known type, can be an output.
    std::erase_if(ends_, [&](ValueId id) {
      return id == kNoValue || SizeOf(graph_.values[id].type) == 0 || dynamic_.contains(id);
    });
  }

  void Run(int threads, const Overruled& overruled, const std::function<bool(const GraphSlice&)>& visit) {
    size_t first = 0;
    int64_t elements = 0;
    for (size_t end = 1; end <= graph_.nodes.size(); ++end) {
      const ValueId output = graph_.nodes[end - 1].Output();
      const bool ends_layer = ends_.contains(output) && graph_.values[output].HasFixedShape();
      if (ends_layer) elements += ElementCount(graph_.ShapeOf(output));
      const auto is_cut = [&](ValueId id) { return dynamic_.at(id) < end && IsReadFrom(id, end); };
      if (end < graph_.nodes.size() && (!ends_layer || elements < kSliceElements ||
                                        std::ranges::any_of(std::views::keys(dynamic_), is_cut)))
        continue;
      const GraphSlice slice = {Part(first, end), known_, layers_};
      if (!slice.graph.outputs.empty()) {
        Compute(slice.graph, overruled, threads);
        if (!visit(slice)) return;
      }
      std::erase_if(known_, [&](const auto& entry) { return !IsReadFrom(entry.first, end); });
      first = end;
      elements = 0;
    }
  }

 private:
  bool IsReadFrom(ValueId value, size_t node) const {
    return last_read_.contains(value) && last_read_.at(value) >= node;
  }
  bool Begins(ValueId value, const std::function<bool(const Node&)>& test) const {
    return layers_.contains(value) && test(*layers_.at(value));
  }

  // A dynamically quantised layer is one step of the cpu back end, up to the Mul of its sums by their scale.
  bool IsWithinDynamicLayer(const Node& node) const {
    const auto within = std::ranges::count_if(
        node.inputs, [&](ValueId id) { return id != kNoValue && dynamic_.contains(id); });
    return node.op == "DynamicQuantizeLinear" ||
           (within > 0 && (node.op.ends_with("Integer") || node.op == "Cast")) ||
           (within == 1 && node.op == "Mul");
  }

  void Survey(const Node& node, size_t index, Granularity granularity) {
    bool varies = false;
    const Node* start = &node;
    if (IsWithinDynamicLayer(node)) {
      for (const ValueId output : node.outputs) dynamic_[output] = index;
    }
    if (node.op == "DynamicQuantizeLinear") ends_.insert(node.inputs[0]);
    for (const ValueId read : node.Reads()) {
      last_read_[read] = index;
      if (!layers_.contains(read) && !known_.contains(read)) continue;
      varies = true;
      if (IsHeavy(node) && !Begins(read, [](const Node& one) { return one.op == "DequantizeLinear"; }))
        ends_.insert(read);
      if (!IsHeavy(*start) && !ends_.contains(read) && Begins(read, IsHeavy)) start = layers_[read];
    }
    if (!varies) return;
    for (const ValueId output : node.outputs) {
      if (output == kNoValue) continue;
      layers_[output] = start;
      if (Quantizes(node) || granularity == Granularity::kNodes) ends_.insert(output);
    }
  }

  // Nodes that depend on no input belong to every part that needs them.
  Graph Part(size_t first, size_t end) const {
    Graph part = {.values = graph_.values, .opsets = graph_.opsets};
    for (size_t i = 0; i < end; ++i) {
      const Node& node = graph_.nodes[i];
      const bool varies = std::ranges::any_of(node.outputs, [&](ValueId id) { return layers_.contains(id); });
      if (i >= first || !varies) part.nodes.push_back(node);
      for (const ValueId output : node.outputs) {
        if (i >= first && varies && (ends_.contains(output) || IsReadFrom(output, end)))
          part.outputs.push_back(output);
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

  void Compute(const Graph& part, const Overruled& overruled, int threads) {
    std::vector<Tensor> inputs;
    inputs.reserve(part.inputs.size());
    for (const ValueId id : part.inputs) inputs.push_back(known_.at(id));
    const std::vector<Tensor> outputs = CorrectedRuntime(part, overruled, threads).Run(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) known_[part.outputs[i]] = outputs[i];
  }

  const Graph graph_;
  std::set<ValueId> ends_;
  std::map<ValueId, const Node*> layers_;  // Only for values that depend on the inputs.
  std::map<ValueId, size_t> dynamic_;      // The values within such layers, each with its node's index.
  std::map<ValueId, size_t> last_read_;
  std::map<ValueId, Tensor> known_;
};

}  // namespace

void WalkGraphSlices(const BoundModel& model, const NamedTensors& inputs, Granularity granularity,
                     int threads, const Overruled& overruled,
                     const std::function<bool(const GraphSlice&)>& visit) {
  Walk(model, inputs, granularity).Run(threads, overruled, visit);
}

}  // namespace assay
