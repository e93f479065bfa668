#include <utility>

#include "base/format.h"
#include "passes/half_precision.h"

namespace assay {
namespace {

class CastWriter {
 public:
  CastWriter(Graph& graph, const Graph& typed, Halving halving)
      : graph_(graph), typed_(typed), halving_(halving) {}

  void Add(Node node) {
    if (!node.half) {
      graph_.nodes.push_back(std::move(node));
      return;
    }
    // A resize's other operands are positions, which stay FP32.
    const size_t data_operands = node.op == "Resize" || node.op == "Upsample" ? 1 : node.inputs.size();
    for (size_t i = 0; i < data_operands; ++i) {
      if (!IsFloat32(node.inputs[i])) continue;
      node.inputs[i] = HalfOf(node.inputs[i]);
      if (halving_ == Halving::kSimulated)
        node.inputs[i] = Cast(node.inputs[i], NewValue(node.inputs[i], DataType::kFloat32));
    }
    const std::vector<ValueId> originals = node.outputs;
    for (ValueId& output : node.outputs) {
      if (IsFloat32(output))
        output = NewValue(output, halving_ == Halving::kReal ? DataType::kFloat16 : DataType::kFloat32);
    }
    graph_.nodes.push_back(node);
    // The original value lives on for readers in FP32. If there are none, its cast is dropped.
    for (size_t i = 0; i < originals.size(); ++i) {
      if (node.outputs[i] == originals[i]) continue;
      const ValueId half = halving_ == Halving::kReal
                               ? node.outputs[i]
                               : Cast(node.outputs[i], NewValue(originals[i], DataType::kFloat16));
      halves_[originals[i]] = half;
      graph_.values[originals[i]].type = DataType::kFloat32;
      Cast(half, originals[i]);
    }
  }

 private:
  bool IsFloat32(ValueId id) const { return id != kNoValue && typed_.values[id].type == DataType::kFloat32; }

  ValueId NewValue(ValueId like, DataType type) {
    return graph_.AddValue(
        {Format("{} as {} {}", graph_.values[like].name, NameOf(type), graph_.values.size()), type});
  }

  ValueId Cast(ValueId from, ValueId to) {
    graph_.nodes.push_back({.name = graph_.values[to].name,
                            .op = "Cast",
                            .inputs = {from},
                            .outputs = {to},
                            .attributes = {{"to", static_cast<int64_t>(graph_.values[to].type)}}});
    return to;
  }

  ValueId HalfOf(ValueId id) {
    if (halves_.contains(id)) return halves_[id];
    const ValueId half = NewValue(id, DataType::kFloat16);
    if (const Tensor* constant = graph_.ConstantOf(id)) {
      graph_.values[half].shape = constant->shape();
      graph_.values[half].constant = constant->As(DataType::kFloat16);
    } else {
      Cast(id, half);
    }
    return halves_[id] = half;
  }

  Graph& graph_;
  const Graph& typed_;
  Halving halving_;
  std::map<ValueId, ValueId> halves_;
};

}  // namespace

void MarkHalf(Graph& graph, const std::set<std::string>& half) {
  for (Node& node : graph.nodes)
    node.half = node.Output() != kNoValue && half.contains(graph.values[node.Output()].name);
}

Graph InsertCasts(Graph graph, const Graph& typed, Halving halving) {
  CastWriter writer(graph, typed, halving);
  for (Node& node : std::exchange(graph.nodes, {})) writer.Add(std::move(node));
  RemoveDeadNodes(graph);
  return graph;
}

}  // namespace assay
