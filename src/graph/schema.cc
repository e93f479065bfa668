#include "graph/schema.h"

#include <onnx/defs/schema.h>

#include <algorithm>

#include "base/error.h"
#include "graph/proto.h"
#include "graph/qlinear.h"
#include "graph/validate.h"

namespace assay {
namespace {

const onnx::OpSchema* FindSchema(const Graph& graph, const Node& node) {
  const auto [domain, op] = SplitOp(node.op);
  const auto opset = graph.opsets.find(domain);
  if (opset == graph.opsets.end()) ThrowInvalid("the model does not import the domain '{}'", domain);
  // ONNX Runtime had LayerNormalization before ONNX did, and its optimiser writes it into older opsets.
  const int version = node.op == "LayerNormalization" ? std::max(opset->second, 17) : opset->second;
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, version, domain);
  // Opset 18's GroupNormalization was withdrawn after exporters had begun to write it.
  return schema != nullptr && (!schema->Deprecated() || node.op == "GroupNormalization") ? schema : nullptr;
}

// Without the "[ShapeInferenceError] " in front.
std::string_view Cause(const std::exception& error) {
  const std::string_view message = error.what();
  const size_t end = message.find("] ");
  return message.starts_with('[') && end != std::string_view::npos ? message.substr(end + 2) : message;
}

class Context final : public onnx::InferenceContext {
 public:
  Context(const Graph& graph, const Node& node)
      : graph_(graph),
        node_(node),
        inputs_(node.inputs.size()),
        data_(node.inputs.size()),
        outputs_(node.outputs.size()) {
    ToProto(graph, node, proto_);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (node.inputs[i] != kNoValue) ToProto(graph.values[node.inputs[i]], inputs_[i]);
    }
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const auto found = std::ranges::find(proto_.attribute(), name, [](const auto& a) { return a.name(); });
    return found == proto_.attribute().end() ? nullptr : &*found;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return node_.Input(index) == kNoValue ? nullptr : &inputs_[index];
  }
  const onnx::TensorProto* getInputData(size_t index) const override {
    const Tensor* constant = graph_.ConstantOf(node_.Input(index));
    if (constant == nullptr) return nullptr;
    if (!data_[index].has_data_type()) ToProto(*constant, data_[index]);
    return &data_[index];
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override { return nullptr; }

 private:
  const Graph& graph_;
  const Node& node_;
  onnx::NodeProto proto_;
  std::vector<onnx::TypeProto> inputs_;
  mutable std::vector<onnx::TensorProto> data_;  // Converted only when asked for: most are weights.
  std::vector<onnx::TypeProto> outputs_;
};

bool CanInfer(const Graph& graph, const Node& node) {
  if (node.op == "If" || node.op == "Loop" || node.op == "Scan" || node.op == "SequenceMap") return false;
  return std::ranges::none_of(node.Reads(),
                              [&](ValueId id) { return graph.values[id].type == DataType::kUnknown; });
}

// ONNX has no schemas for ONNX Runtime's own operators, so the float operator's is used.
void InferQLinearOutput(Graph& graph, const Node& node, const QLinearForm& form) {
  Graph alone{.opsets = graph.opsets};
  Node in_float = {.op = form.op, .attributes = node.attributes};
  for (const size_t operand : form.operands) {
    const Value& value = graph.values[node.inputs[operand]];
    in_float.inputs.push_back(alone.AddValue({value.name, DataType::kFloat32, value.shape}));
  }
  Value& output = graph.values[node.outputs[0]];
  in_float.outputs = {alone.AddValue({output.name})};
  InferOutputs(alone, in_float);
  output.shape = alone.values.back().shape;
  const ValueId zero_point = node.Input(form.result_scale + 1);
  output.type = node.Input(form.result_scale) == kNoValue
                    ? DataType::kFloat32
                    : graph.values[zero_point != kNoValue ? zero_point : node.inputs[form.operands[0]]].type;
}

}  // namespace

int NewestOpset() { return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second; }

void CheckAgainstSchema(const Graph& graph, const Node& node) {
  const onnx::OpSchema* schema = FindSchema(graph, node);
  // Our passes trust a standard name to mean the standard operator.
  if (schema == nullptr && SplitOp(node.op).first.empty()) {
    if (onnx::OpSchemaRegistry::Schema(node.op) == nullptr) return;
    ThrowInvalid("opset {} has no such operator", graph.opset());
  }
  if (schema == nullptr) return;
  onnx::NodeProto proto;
  ToProto(graph, node, proto);
  try {
    if (!schema->Deprecated()) schema->Verify(proto);
  } catch (const std::exception& error) {
    ThrowInvalid("{}", Cause(error));
  }
  // Verify accepts an omitted operand in a variadic list, which crashes ONNX Runtime.
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const auto& formal = schema->inputs()[std::min(i, schema->inputs().size() - 1)];
    if (node.inputs[i] == kNoValue && formal.GetOption() != onnx::OpSchema::Optional)
      ThrowInvalid("its required input {} is omitted", i);
  }
}

void InferOutputs(Graph& graph, const Node& node) {
  const onnx::OpSchema* schema = FindSchema(graph, node);
  if (!CanInfer(graph, node)) return;
  if (schema == nullptr) {
    if (const std::optional<QLinearForm> form = QLinearFormOf(graph, node))
      InferQLinearOutput(graph, node, *form);
    return;
  }
  ValidateOperands(graph, node);
  Context context(graph, node);
  try {
    schema->GetTypeAndShapeInferenceFunction()(context);
    schema->CheckInputOutputType(context);
  } catch (const std::exception& error) {
    ThrowInvalid("{} (its inputs: {})", Cause(error), DescribeOperands(graph, node));
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] == kNoValue) continue;
    Value& value = graph.values[node.outputs[i]];
    ReadType(*context.getOutputType(i), value);
    const auto& dimensions = context.getOutputType(i)->tensor_type().shape().dim();
    if (std::ranges::any_of(dimensions, [](const auto& dimension) { return dimension.dim_value() < 0; })) {
      ThrowInvalid("its input is too small to give any output (inputs: {})", DescribeOperands(graph, node));
    }
  }
  if (node.outputs[0] == kNoValue) return;
  CorrectOutputShape(graph, node);
  ValidateOutputs(graph, node);
}

}  // namespace assay
