#include "graph/graph.h"

#include <algorithm>

#include "base/error.h"
#include "graph/constant_pool.h"
#include "graph/quantized_constants.h"

namespace assay {

bool Value::HasFixedShape() const {
  return shape && std::ranges::none_of(*shape, [](int64_t dimension) { return dimension < 0; });
}

void Node::SetInput(size_t index, ValueId value) {
  if (inputs.size() <= index) inputs.resize(index + 1, kNoValue);
  inputs[index] = value;
}

std::vector<ValueId> Node::Reads() const {
  std::vector<ValueId> reads = inputs;
  std::erase(reads, kNoValue);
  reads.insert(reads.end(), captured.begin(), captured.end());
  return reads;
}

template <typename T>
T Node::Get(std::string_view attribute, const T& fallback) const {
  const auto found = attributes.find(attribute);
  if (found == attributes.end()) return fallback;
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  if (std::holds_alternative<Opaque>(found->second)) {
    ThrowUnsupported("the attribute '{}' has an unsupported type", attribute);
  }
  ThrowInvalid("the attribute '{}' has the wrong type", attribute);
}

template int64_t Node::Get(std::string_view, const int64_t&) const;
template float Node::Get(std::string_view, const float&) const;
template std::string Node::Get(std::string_view, const std::string&) const;
template std::vector<int64_t> Node::Get(std::string_view, const std::vector<int64_t>&) const;
template std::vector<float> Node::Get(std::string_view, const std::vector<float>&) const;
template Tensor Node::Get(std::string_view, const Tensor&) const;

std::string Node::Describe() const { return Format("{} '{}'", op, name); }

ValueId Graph::AddValue(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

ValueId Graph::AddConstant(std::string name, Tensor tensor, std::optional<QuantizedTensor> quantized) {
  if (pool && HasElements(tensor)) tensor = pool->Share(tensor);
  if (pool && quantized) quantized->integers = pool->Share(quantized->integers);
  return AddValue({std::move(name), tensor.type(), tensor.shape(), tensor, {}, std::move(quantized)});
}

ValueId Graph::Find(std::string_view name) const {
  const auto found = std::ranges::find(values, name, &Value::name);
  if (found == values.end()) ThrowInvalid("the model has no tensor named '{}'", name);
  return static_cast<ValueId>(found - values.begin());
}

std::vector<ValueId> Graph::FindAll(const std::vector<std::string>& names) const {
  std::vector<ValueId> ids;
  ids.reserve(names.size());
  for (const std::string& name : names) ids.push_back(Find(name));
  return ids;
}

const Shape& Graph::ShapeOf(ValueId value) const {
  const Value& found = values.at(value);
  if (!found.shape || !found.HasFixedShape()) {
    ThrowUnsupported("the shape of '{}' is not known until the model runs", found.name);
  }
  return *found.shape;
}

const Tensor* Graph::ConstantOf(ValueId value) const {
  if (value == kNoValue) return nullptr;
  const std::optional<Tensor>& constant = values[value].constant;
  return constant ? &*constant : nullptr;
}

std::vector<TensorInfo> Graph::Describe(const std::vector<ValueId>& ids) const {
  std::vector<TensorInfo> infos;
  for (const ValueId id : ids)
    infos.push_back({values[id].name, values[id].type, values[id].shape.value_or(Shape{})});
  return infos;
}

void RemoveDeadNodes(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId output : graph.outputs) needed[output] = true;
  std::vector<Node> live;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    Node& node = graph.nodes[i];
    if (std::ranges::none_of(node.outputs, [&](ValueId id) { return id != kNoValue && needed[id]; }))
      continue;
    for (const ValueId read : node.Reads()) needed[read] = true;
    live.push_back(std::move(node));
  }
  std::ranges::reverse(live);
  graph.nodes = std::move(live);
  for (size_t id = 0; id < graph.values.size(); ++id) {
    if (Value& value = graph.values[id]; !needed[id])
      value = {.name = value.name, .type = value.type, .shape = value.shape, .stored_as = value.stored_as};
  }
}

std::vector<bool> FindFeeders(const Graph& graph, const std::function<bool(const Node&)>& test) {
  std::vector<bool> feeds(graph.nodes.size());
  std::vector<bool> needed(graph.values.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    feeds[i] = std::ranges::any_of(node.outputs, [&](ValueId id) { return id != kNoValue && needed[id]; });
    if (!feeds[i] && !test(node)) continue;
    for (const ValueId read : node.Reads()) needed[read] = true;
  }
  return feeds;
}

Graph ExtractSubgraph(const Graph& graph, const std::vector<ValueId>& inputs,
                      const std::vector<ValueId>& outputs) {
  Graph part = graph;
  part.inputs = inputs;
  part.outputs = outputs;
  const auto is_input = [&](ValueId id) { return std::ranges::find(inputs, id) != inputs.end(); };
  // A node with other outputs stays. Its output that is now an input is redirected to an unused value.
  for (Node& node : part.nodes) {
    for (ValueId& output : node.outputs) {
      if (is_input(output)) output = part.AddValue({.name = graph.values[output].name + " (unused)"});
    }
  }
  RemoveDeadNodes(part);

  for (const Node& node : part.nodes) {
    for (const ValueId read : node.Reads()) {
      if (!is_input(read) && std::ranges::find(graph.inputs, read) != graph.inputs.end()) {
        ThrowInvalid("{} needs '{}', which is outside its stage", node.Describe(), graph.values[read].name);
      }
    }
  }
  return part;
}

}  // namespace assay
