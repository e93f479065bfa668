// FindRepeatedEncoder: the same nodes, with equal weights, once for each frame.
#include <algorithm>
#include <set>

#include "base/difference.h"
#include "passes/split_frames.h"

namespace assay {
namespace {

// From each value of the first frame's encoder to its counterparts for all frames.
using Twins = std::map<ValueId, std::vector<ValueId>>;

bool AreEqual(const Attribute& a, const Attribute& b) {
  const auto equal = [&]<typename T>(const T& one) {
    if constexpr (std::is_same_v<T, Tensor> || std::is_same_v<T, Opaque>) {
      return false;
    } else {
      return one == std::get<T>(b);
    }
  };
  return a.index() == b.index() && std::visit(equal, a);
}

bool IsTwin(const Graph& graph, const Twins& twins, const Node& first, const Node& other, size_t frame) {
  const auto same_operand = [&](ValueId a, ValueId b) {
    if (twins.contains(a)) return twins.at(a)[frame] == b;
    const Tensor* one = graph.ConstantOf(a);
    const Tensor* two = graph.ConstantOf(b);
    return a == b || (one != nullptr && two != nullptr && AreIdentical(*one, *two));
  };
  const auto same_attribute = [](const auto& a, const auto& b) {
    return a.first == b.first && AreEqual(a.second, b.second);
  };
  return first.op == other.op && first.outputs.size() == other.outputs.size() &&
         std::ranges::equal(first.inputs, other.inputs, same_operand) &&
         std::ranges::equal(first.attributes, other.attributes, same_attribute);
}

// The node's counterpart for each frame, or nothing.
std::vector<const Node*> FindTwins(const Graph& graph, const Twins& twins, const Node& node, size_t frames) {
  const auto is_own = [&](ValueId id) { return twins.contains(id); };
  const auto is_known = [&](ValueId id) {
    return id == kNoValue || is_own(id) || graph.ConstantOf(id) != nullptr;
  };
  const auto is_fixed = [&](ValueId id) { return id != kNoValue && graph.values[id].HasFixedShape(); };
  if (std::ranges::none_of(node.inputs, is_own) || !std::ranges::all_of(node.inputs, is_known) ||
      !std::ranges::all_of(node.outputs, is_fixed)) {
    return {};
  }
  std::vector<const Node*> found = {&node};
  for (size_t frame = 1; frame < frames; ++frame) {
    const auto twin = std::ranges::find_if(
        graph.nodes, [&](const Node& other) { return IsTwin(graph, twins, node, other, frame); });
    if (twin == graph.nodes.end()) return {};
    found.push_back(&*twin);
  }
  return found;
}

}  // namespace

std::optional<FrameEncoder> FindRepeatedEncoder(const Graph& graph, const std::vector<ValueId>& frames) {
  Twins twins = {{frames[0], frames}};
  std::set<const Node*> inside;
  for (const Node& node : graph.nodes) {
    for (const Node* twin : FindTwins(graph, twins, node, frames.size())) {
      inside.insert(twin);
      for (size_t i = 0; i < node.outputs.size(); ++i) twins[node.outputs[i]].push_back(twin->outputs[i]);
    }
  }
  std::set<ValueId> read_outside(graph.outputs.begin(), graph.outputs.end());
  for (const Node& node : graph.nodes) {
    if (inside.contains(&node)) continue;
    for (const ValueId id : node.Reads()) read_outside.insert(id);
  }
  FrameEncoder encoder;
  std::vector<ValueId> outputs;
  for (const auto& [first, all] : twins) {
    if (std::ranges::none_of(all, [&](ValueId id) { return read_outside.contains(id); })) continue;
    if (first == frames[0]) return std::nullopt;
    outputs.push_back(first);
    encoder.features.push_back(all);
  }
  encoder.graph = ExtractSubgraph(graph, {frames[0]}, outputs);
  return encoder;
}

}  // namespace assay
