#include "graph/proto.h"

#include <algorithm>

#include "base/element_type.h"
#include "base/error.h"

namespace assay {
namespace {

template <typename Field>
Tensor FromField(const Field& field, DataType type, const Shape& shape) {
  if (field.size() != ElementCount(shape)) {
    ThrowInvalid("its shape {} needs {} values, but it has {}", ToString(shape), ElementCount(shape),
                 field.size());
  }
  using Element = typename Field::value_type;
  const Tensor stored =
      Tensor::FromBytes(DataTypeOf<Element>(), shape, std::as_bytes(std::span(field.data(), field.size())));
  if (type != DataType::kFloat16) return stored.As(type);
  // Halves are stored as their bits, one to an integer.
  return Tensor::FromBytes(type, shape, stored.As(DataType::kUint16).bytes());
}

struct AttributeWriter {
  onnx::AttributeProto& proto;

  void operator()(int64_t value) const {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(value);
  }
  void operator()(float value) const {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(value);
  }
  void operator()(const std::string& value) const {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(value);
  }
  void operator()(const std::vector<int64_t>& values) const {
    proto.set_type(onnx::AttributeProto::INTS);
    for (const int64_t value : values) proto.add_ints(value);
  }
  void operator()(const std::vector<float>& values) const {
    proto.set_type(onnx::AttributeProto::FLOATS);
    for (const float value : values) proto.add_floats(value);
  }
  void operator()(const Tensor& value) const {
    proto.set_type(onnx::AttributeProto::TENSOR);
    ToProto(value, *proto.mutable_t());
  }
  void operator()(const Opaque& value) const {
    Expect(proto.ParseFromString(value.bytes), "our own bytes to parse");
  }
};

}  // namespace

Tensor FromProto(const onnx::TensorProto& proto) {
  const auto type = static_cast<DataType>(proto.data_type());
  const Shape shape(proto.dims().begin(), proto.dims().end());
  if (proto.has_raw_data()) {
    const auto bytes = std::as_bytes(std::span(proto.raw_data()));
    // Any byte but 0 and 1 in a bool is undefined behaviour.
    return Tensor::FromBytes(type == DataType::kBool ? DataType::kUint8 : type, shape, bytes).As(type);
  }
  switch (type) {
    case DataType::kFloat32:
      return FromField(proto.float_data(), type, shape);
    case DataType::kFloat64:
      return FromField(proto.double_data(), type, shape);
    case DataType::kInt64:
      return FromField(proto.int64_data(), type, shape);
    case DataType::kUint32:
    case DataType::kUint64:
      return FromField(proto.uint64_data(), type, shape);
    default:
      return FromField(proto.int32_data(), type, shape);
  }
}

Attribute FromProto(const onnx::AttributeProto& proto) {
  switch (proto.type()) {
    case onnx::AttributeProto::INT:
      return proto.i();
    case onnx::AttributeProto::FLOAT:
      return proto.f();
    case onnx::AttributeProto::STRING:
      return proto.s();
    case onnx::AttributeProto::INTS:
      return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::TENSOR:
      if (SizeOf(static_cast<DataType>(proto.t().data_type())) > 0) return FromProto(proto.t());
      [[fallthrough]];
    default:
      return Opaque{proto.SerializeAsString()};
  }
}

void ReadType(const onnx::TypeProto& proto, Value& value) {
  if (!proto.has_tensor_type()) return;
  value.type = static_cast<DataType>(proto.tensor_type().elem_type());
  if (!proto.tensor_type().has_shape()) return;
  Shape shape;
  for (const auto& dimension : proto.tensor_type().shape().dim()) {
    shape.push_back(dimension.has_dim_value() ? std::max(dimension.dim_value(), kOpen) : kOpen);
  }
  value.shape = shape;
}

void ToProto(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.type()));
  for (const int64_t dimension : tensor.shape()) proto.add_dims(dimension);
  proto.mutable_raw_data()->assign(BytesOf(tensor));
}

void ToProto(const Value& value, onnx::TypeProto& proto) {
  proto.mutable_tensor_type()->set_elem_type(static_cast<int>(value.type));
  if (!value.shape) return;
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const int64_t dimension : *value.shape) {
    auto& added = *shape.add_dim();
    if (dimension != kOpen) added.set_dim_value(dimension);
  }
}

void ToProto(const Graph& graph, const Node& node, onnx::NodeProto& proto) {
  Expect(node.epilogue == Epilogue{}, "no fused node in a graph written as ONNX");
  const auto [domain, op] = SplitOp(node.op);
  proto.set_name(node.name);
  proto.set_domain(domain);
  proto.set_op_type(op);
  const auto name_of = [&](ValueId id) { return id == kNoValue ? std::string() : graph.values[id].name; };
  for (const ValueId input : node.inputs) proto.add_input(name_of(input));
  for (const ValueId output : node.outputs) proto.add_output(name_of(output));
  for (const auto& [name, attribute] : node.attributes) {
    onnx::AttributeProto& added = *proto.add_attribute();
    std::visit(AttributeWriter{added}, attribute);
    added.set_name(name);
  }
}

std::pair<std::string, std::string> SplitOp(const std::string& op) {
  const size_t separator = op.rfind("::");
  if (separator == std::string::npos) return {"", op};
  return {op.substr(0, separator), op.substr(separator + 2)};
}

}  // namespace assay
