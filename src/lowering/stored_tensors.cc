#include "lowering/stored_tensors.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "graph/operands.h"

namespace assay {
namespace {

struct Group {
  bool gains = false;  // From being stored in 8 bits.
  bool needs_floats = false;
  std::array<float, 2> range = {};
  float narrowest = kInfinity;  // The least span among the tensors that INT8 layers read.

  bool IsStored() const { return gains && !needs_floats; }
};

Group Joined(const Group& a, const Group& b) {
  return {a.gains || b.gains,
          a.needs_floats || b.needs_floats,
          {std::min(a.range[0], b.range[0]), std::max(a.range[1], b.range[1])},
          std::min(a.narrowest, b.narrowest)};
}

class Grouping {
 public:
  Grouping(const Graph& graph, const Quantization& quantization, const std::set<std::string>& fast_floats)
      : graph_(graph), leaders_(graph.values.size()), groups_(graph.values.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (size_t id = 0; id < groups_.size(); ++id) {
      const Value& value = graph.values[id];
      groups_[id].needs_floats = value.constant || value.type != DataType::kFloat32 || !value.HasFixedShape();
      if (const auto found = quantization.ranges.find(value.name); found != quantization.ranges.end())
        groups_[id].range = found->second;
    }
    for (const ValueId output : graph.outputs) groups_[output].needs_floats = true;
    for (const Node& node : graph.nodes) {
      if (node.Output() != kNoValue) NoteReads(node, quantization, fast_floats);
    }
    for (const Node& node : graph.nodes) {
      if (!SelectsElements(graph, node)) continue;
      for (const ValueId output : node.outputs) {
        if (output != kNoValue) Join(node.inputs[0], output);
      }
    }
    for (const Node& node : std::views::reverse(graph.nodes)) {
      if (node.op != "Concat" || !Of(node.outputs[0]).needs_floats) continue;
      for (const ValueId part : node.inputs) Of(part).needs_floats = true;
    }
  }

  void JoinConcats(float most_coarsening) {
    for (const Node& node : std::views::reverse(graph_.nodes)) {
      if (node.op != "Concat") continue;
      for (const ValueId part : node.inputs) {
        const Group both = Joined(Of(node.outputs[0]), Of(part));
        if (Of(node.outputs[0]).gains && both.IsStored() &&
            both.range[1] - both.range[0] <= most_coarsening * both.narrowest)
          Join(node.outputs[0], part);
      }
    }
  }

  Group& Of(ValueId id) { return groups_[LeaderOf(id)]; }

 private:
  void NoteReads(const Node& node, const Quantization& quantization,
                 const std::set<std::string>& fast_floats) {
    const std::string& name = graph_.values[node.Output()].name;
    const bool is_conv = node.op.starts_with("Conv");
    const bool is_int8 = is_conv && quantization.layers.contains(name);
    if (is_int8) {
      Group& input = groups_[node.inputs[0]];
      input.gains = true;
      input.narrowest = input.range[1] - input.range[0];
      int8_results_.insert(node.Output());
    }
    const auto varies = [&](ValueId id) { return graph_.ConstantOf(id) == nullptr; };
    const bool is_residual = node.op == "Add" && std::ranges::all_of(node.inputs, varies);
    // The first layer takes the sum in, and reads the second's result from memory.
    if (is_residual && int8_results_.contains(node.inputs[0]) && int8_results_.contains(node.inputs[1]))
      groups_[node.inputs[1]].gains = true;
    if (is_residual || node.op == "Concat" || node.op == "Shape") return;
    const bool takes_bytes = is_int8 || (is_conv && fast_floats.contains(name)) ||
                             SelectsElements(graph_, node) || node.op.ends_with("AveragePool");
    for (const ValueId read : node.Reads() | std::views::drop(takes_bytes ? 1 : 0))
      groups_[read].needs_floats = true;
  }

  ValueId LeaderOf(ValueId id) {
    while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
    return id;
  }

  void Join(ValueId a, ValueId b) {
    Of(a) = Joined(Of(a), Of(b));
    leaders_[LeaderOf(b)] = LeaderOf(a);
  }

  const Graph& graph_;
  std::vector<ValueId> leaders_;
  std::vector<Group> groups_;  // Only a leader's is up to date.
  std::set<ValueId> int8_results_;
};

// Calls visit(tensor, whether it is only some of another's elements) for each tensor in a stored group.
void ForEachStored(const Graph& graph, Grouping& grouping, const std::function<void(ValueId, bool)>& visit) {
  for (const ValueId input : graph.inputs) {
    if (grouping.Of(input).IsStored()) visit(input, false);
  }
  for (const Node& node : graph.nodes) {
    for (const ValueId output : node.outputs) {
      if (output != kNoValue && grouping.Of(output).IsStored()) visit(output, SelectsElements(graph, node));
    }
  }
}

}  // namespace

std::set<std::string> TensorsToCalibrate(const Graph& fixed, const Quantization& quantization) {
  Grouping grouping(fixed, quantization, {});
  grouping.JoinConcats(1);  // No range is known yet, so all join.
  std::set<std::string> names;
  ForEachStored(fixed, grouping, [&](ValueId id, bool is_selection) {
    if (!is_selection) names.insert(fixed.values[id].name);
  });
  return names;
}

void StoreBetweenLayers(const Graph& fixed, const std::set<std::string>& fast_floats,
                        Quantization& quantization) {
  constexpr float kMostCoarsening = 2.5;
  Grouping grouping(fixed, quantization, fast_floats);
  grouping.JoinConcats(kMostCoarsening);
  ForEachStored(fixed, grouping, [&](ValueId id, bool /*is_selection*/) {
    quantization.tensors.insert(fixed.values[id].name);
    quantization.ranges[fixed.values[id].name] = grouping.Of(id).range;
  });
}

}  // namespace assay
