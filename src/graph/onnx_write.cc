#include <absl/strings/escaping.h>
#include <onnx/version_converter/convert.h>

#include <algorithm>
#include <climits>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "graph/onnx.h"
#include "graph/proto.h"

namespace assay {
namespace {

constexpr const char* kProducer = "assay";

// Returns the oldest IR version that can hold the graph, since Hailo's parser and older runtimes refuse newer
// versions. An opaque constant may have one of the element types that IR 9 and 10 added.
int IrVersionFor(const Graph& graph) {
  const auto is_opaque = [](const Value& value) { return value.opaque_constant.has_value(); };
  if (graph.opset() > 20 || std::ranges::any_of(graph.values, is_opaque)) return 10;
  return graph.opset() > 18 ? 9 : 8;
}

void WriteConstants(const Graph& graph, onnx::GraphProto& proto) {
  for (const Value& value : graph.values) {
    if (!value.constant && !value.opaque_constant) continue;
    onnx::TensorProto& tensor = *proto.add_initializer();
    if (value.constant) ToProto(*value.constant, tensor);
    if (value.opaque_constant)
      Expect(tensor.ParseFromString(value.opaque_constant->bytes), "our own bytes to parse");
    tensor.set_name(value.name);
  }
}

}  // namespace

std::string WriteOnnx(const Graph& graph, bool with_output_shapes) {
  onnx::ModelProto model;
  model.set_ir_version(IrVersionFor(graph));
  model.set_producer_name(kProducer);
  for (const auto& [domain, version] : graph.opsets) {
    onnx::OperatorSetIdProto& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }

  onnx::GraphProto& proto = *model.mutable_graph();
  proto.set_name("graph");
  for (const ValueId input : graph.inputs) {
    onnx::ValueInfoProto& info = *proto.add_input();
    info.set_name(graph.values[input].name);
    ToProto(graph.values[input], *info.mutable_type());
  }
  for (const ValueId output : graph.outputs) {
    const Value& value = graph.values[output];
    onnx::ValueInfoProto& info = *proto.add_output();
    info.set_name(value.name);
    // Without its shape, which follows from the inputs and may have been declared for others.
    if (value.type != DataType::kUnknown)
      ToProto(with_output_shapes ? value : Value{.type = value.type}, *info.mutable_type());
  }
  WriteConstants(graph, proto);
  std::set<std::string> names;
  for (const Node& node : graph.nodes) {
    onnx::NodeProto& added = *proto.add_node();
    ToProto(graph, node, added);
    // A name that we made up for an unnamed node may be another node's own.
    if (!names.insert(node.name).second) added.clear_name();
  }

  if (model.ByteSizeLong() > INT_MAX)
    ThrowUnsupported("the graph is over ONNX's limit of 2 GB for one file: export a smaller model");
  return model.SerializeAsString();
}

// The IR version and the producer's name are a model's first two fields.
bool IsOurOnnx(const std::filesystem::path& path) {
  onnx::ModelProto start;
  start.set_ir_version(1);
  start.set_producer_name(kProducer);
  return start.ParseFromString(ReadFileStart(path, start.ByteSizeLong())) &&
         start.producer_name() == kProducer;
}

Graph WithOpset(const Graph& graph, int opset) {
  onnx::ModelProto proto;
  Expect(proto.ParseFromString(WriteOnnx(graph)), "our own ONNX to parse");
  try {
    proto = onnx::version_conversion::ConvertVersion(proto, opset);
  } catch (const std::exception& error) {
    ThrowUnsupported("the model cannot be taken from opset {} to {}: {}; export it with that opset",
                     graph.opset(), opset, std::string_view(error.what()));
  }
  return ParseModel({proto.SerializeAsString()}).graph;
}

// Protobuf merges messages that follow each other.
void AppendMetadata(std::string& onnx, const std::map<std::string, std::string>& entries) {
  onnx::ModelProto more;
  for (const auto& [key, value] : entries) {
    onnx::StringStringEntryProto& entry = *more.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  onnx += more.SerializeAsString();
}

std::string ToBase64(std::string_view bytes) { return absl::Base64Escape(bytes); }

std::string FromBase64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes)) ThrowInvalid("it is not Base64: encode or export it again");
  return bytes;
}

}  // namespace assay
