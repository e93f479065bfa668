// From ONNX's message for a graph, or for the branch of an If, to values and nodes.
#include <algorithm>
#include <queue>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "graph/onnx.h"
#include "graph/read_steps.h"
#include "graph/schema.h"

namespace assay {
namespace {

// The names that the bodies of a node read but do not define.
void CollectCaptured(const onnx::NodeProto& node, const std::set<std::string>& defined,
                     std::set<std::string>& captured) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    const onnx::GraphProto& body = attribute.g();
    std::set<std::string> local = defined;
    for (const auto& input : body.input()) local.insert(input.name());
    for (const auto& initializer : body.initializer()) local.insert(initializer.name());
    for (const auto& inner : body.node()) local.insert(inner.output().begin(), inner.output().end());
    const auto read = [&](const std::string& name) {
      if (!name.empty() && !local.contains(name)) captured.insert(name);
    };
    for (const auto& output : body.output()) read(output.name());
    for (const auto& inner : body.node()) {
      std::ranges::for_each(inner.input(), read);
      CollectCaptured(inner, local, captured);
    }
  }
}

std::optional<Tensor> ConstantNodeValue(const Node& node) {
  if (node.op != "Constant" || node.attributes.size() != 1 || node.outputs.size() != 1) return std::nullopt;
  const Attribute& value = node.attributes.begin()->second;
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  if (const auto* number = std::get_if<float>(&value)) return Tensor::From<float>({}, {*number});
  if (const auto* number = std::get_if<int64_t>(&value)) return Tensor::From<int64_t>({}, {*number});
  if (const auto* list = std::get_if<std::vector<float>>(&value))
    return Tensor::From({std::ssize(*list)}, *list);
  if (const auto* list = std::get_if<std::vector<int64_t>>(&value))
    return Tensor::From({std::ssize(*list)}, *list);
  return std::nullopt;
}

// Keeps the file's order wherever that already works.
void SortNodes(Graph& graph) {
  std::vector<bool> computed(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId output : node.outputs) {
      if (output != kNoValue) computed[output] = true;
    }
  }
  std::vector<std::vector<size_t>> readers(graph.values.size());
  std::vector<int> waiting(graph.nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const ValueId read : graph.nodes[i].Reads()) {
      if (!computed[read]) continue;
      readers[read].push_back(i);
      ++waiting[i];
    }
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    sorted.push_back(std::move(graph.nodes[ready.top()]));
    ready.pop();
    for (const ValueId output : sorted.back().outputs) {
      if (output == kNoValue) continue;
      for (const size_t reader : readers[output]) {
        if (--waiting[reader] == 0) ready.push(reader);
      }
    }
  }
  for (size_t i = 0; i < waiting.size(); ++i) {
    if (waiting[i] > 0) ThrowInvalid("{} depends on a cycle in the graph", graph.nodes[i].Describe());
  }
  graph.nodes = std::move(sorted);
}

class GraphReader {
 public:
  explicit GraphReader(Graph& graph) : graph_(graph) {}

  void Read(onnx::GraphProto& proto) {
    ReadInitializers(proto);
    for (const onnx::ValueInfoProto& input : proto.input()) {
      // Older exporters list every weight as an input too.
      if (ids_.contains(input.name())) continue;
      graph_.inputs.push_back(Define(input.name()));
      ReadType(input.type(), graph_.values.back());
    }
    graph_.nodes = ReadNodes(proto);
    for (const onnx::ValueInfoProto& output : proto.output()) {
      graph_.outputs.push_back(WithContext("the model's output", [&] { return Lookup(output.name()); }));
      Value& value = graph_.values[graph_.outputs.back()];
      if (value.type == DataType::kUnknown) ReadType(output.type(), value);
    }
    if (graph_.outputs.empty()) ThrowInvalid("the model has no outputs");
  }

  std::vector<Node> ReadBranch(onnx::GraphProto& proto, const Node& owner) {
    if (proto.output_size() != std::ssize(owner.outputs))
      ThrowInvalid("its branch has {} outputs, not {}", proto.output_size(), owner.outputs.size());
    ReadInitializers(proto);
    // A name that the other branch captures may be one of this branch's own.
    for (const ValueId id : owner.captured) outer_[graph_.values[id].name] = id;
    std::vector<Node> nodes = ReadNodes(proto);
    for (int i = 0; i < proto.output_size(); ++i) {
      if (owner.outputs[i] == kNoValue) continue;
      nodes.push_back({.name = owner.name,
                       .op = "Identity",
                       .inputs = {Lookup(proto.output(i).name())},
                       .outputs = {owner.outputs[i]}});
    }
    return nodes;
  }

 private:
  void ReadInitializers(onnx::GraphProto& proto) {
    if (!proto.sparse_initializer().empty())
      ThrowUnsupported("sparse weights are not supported: export the model with dense ones");
    for (onnx::TensorProto& initializer : *proto.mutable_initializer()) {
      WithContext(Format("the weight '{}'", initializer.name()), [&] { ReadInitializer(initializer); });
    }
  }

  std::vector<Node> ReadNodes(const onnx::GraphProto& proto) {
    for (const onnx::NodeProto& node : proto.node()) {
      for (const std::string& output : node.output()) {
        if (!output.empty()) Define(output);
      }
    }
    std::vector<Node> nodes;
    for (const onnx::NodeProto& node : proto.node()) ReadNode(node, nodes);
    return nodes;
  }

  ValueId Define(const std::string& name) {
    const ValueId id = graph_.AddValue({.name = name});
    if (!ids_.emplace(name, id).second) ThrowInvalid("two tensors are named '{}'", name);
    return id;
  }

  ValueId Lookup(const std::string& name) const {
    if (const auto own = ids_.find(name); own != ids_.end()) return own->second;
    const auto found = outer_.find(name);
    if (found == outer_.end())
      ThrowInvalid("'{}' is neither an input, a weight, nor any node's output", name);
    return found->second;
  }

  void ReadInitializer(onnx::TensorProto& proto) {
    Value& value = graph_.values[Define(proto.name())];
    value.type = static_cast<DataType>(proto.data_type());
    value.shape = Shape(proto.dims().begin(), proto.dims().end());
    if (SizeOf(value.type) == 0) {
      value.opaque_constant = {proto.SerializeAsString()};
      return;
    }
    value.constant = FromProto(proto);
    std::string().swap(*proto.mutable_raw_data());  // So that the weights are never all held twice.
  }

  void ReadNode(const onnx::NodeProto& proto, std::vector<Node>& nodes) {
    const bool standard = proto.domain().empty() || proto.domain() == "ai.onnx";
    Node node{.name = proto.name().empty() && !proto.output().empty() ? proto.output(0) : proto.name(),
              .op = standard ? proto.op_type() : Format("{}::{}", proto.domain(), proto.op_type())};
    WithContext(node.Describe(), [&] {
      if (node.op.starts_with("assay::")) ThrowInvalid("the domain 'assay' is reserved");
      for (const std::string& name : proto.input())
        node.inputs.push_back(name.empty() ? kNoValue : Lookup(name));
      for (const std::string& name : proto.output())
        node.outputs.push_back(name.empty() ? kNoValue : Lookup(name));
      std::set<std::string> captured;
      CollectCaptured(proto, {}, captured);
      for (const std::string& name : captured) node.captured.push_back(Lookup(name));
      for (const auto& attribute : proto.attribute())
        node.attributes[attribute.name()] = FromProto(attribute);
    });

    const std::optional<Tensor> constant = ConstantNodeValue(node);
    if (!constant || node.outputs[0] == kNoValue) {
      nodes.push_back(std::move(node));
      return;
    }
    Value& value = graph_.values[node.outputs[0]];
    value = {.name = value.name, .type = constant->type(), .shape = constant->shape(), .constant = constant};
  }

  Graph& graph_;
  std::unordered_map<std::string, ValueId> ids_;
  std::unordered_map<std::string, ValueId> outer_;  // What a branch may read from the graph around it.
};

}  // namespace

void ReadGraph(onnx::GraphProto& proto, Graph& graph) {
  GraphReader(graph).Read(proto);
  SortNodes(graph);
}

std::vector<Node> InlineBranch(Graph& graph, const Node& node, bool condition) {
  const auto branch = node.attributes.find(condition ? "then_branch" : "else_branch");
  const Opaque* bytes = branch == node.attributes.end() ? nullptr : std::get_if<Opaque>(&branch->second);
  onnx::AttributeProto proto;
  if (bytes == nullptr || !proto.ParseFromString(bytes->bytes) || !proto.has_g())
    ThrowInvalid("its branch is missing");
  const size_t first_own = graph.values.size();
  std::vector<Node> nodes = GraphReader(graph).ReadBranch(*proto.mutable_g(), node);
  for (const Node& inner : nodes) WithContext(inner.Describe(), [&] { CheckAgainstSchema(graph, inner); });

  // Sibling branches may use one name twice. A value that a nested body reads must keep its name.
  std::set<ValueId> captured;
  for (const Node& inner : nodes) captured.insert(inner.captured.begin(), inner.captured.end());
  for (auto id = static_cast<ValueId>(first_own); id < std::ssize(graph.values); ++id) {
    if (!captured.contains(id))
      graph.values[id].name = Format("{}/{}", graph.values[node.outputs[0]].name, graph.values[id].name);
  }
  return nodes;
}

}  // namespace assay
