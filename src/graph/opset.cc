#include "graph/opset.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "graph/schema.h"

namespace assay {
namespace {

struct OperatorChange {
  std::string_view op;
  int opset;
};

// The operators that opsets 28 and 29 add or redefine. The others that they revise only accept more than
// before.
constexpr auto kOperatorChanges = std::to_array<OperatorChange>({
    {"BitShift", 28},
    {"SwiGLU", 28},
    {"CausalConvWithState", 29},
    {"DequantizePacked", 29},
    {"Expm1", 29},
    {"GeGLU", 29},
    {"GroupedMatMul", 29},
    {"HammingWindow", 29},
    {"LinearAttention", 29},
    {"Log1p", 29},
    {"LogCumSumExp", 29},
    {"MeanVarianceNormalization", 29},
    {"Pack", 29},
    {"Unpack", 29},
});

bool IsStandardDomain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

bool CanLower(const onnx::OperatorSetIdProto& opset) {
  return IsStandardDomain(opset.domain()) && opset.version() > NewestOpset() &&
         opset.version() <= kNewestReadableOpset;
}

void RequireUnchangedOperators(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
                               int64_t opset) {
  for (const onnx::NodeProto& node : nodes) {
    const std::string_view op = node.op_type();
    const auto* change = std::ranges::find(kOperatorChanges, op, &OperatorChange::op);
    if (IsStandardDomain(node.domain()) && change != kOperatorChanges.end() && change->opset <= opset) {
      ThrowUnsupported("the model uses {} as opset {} defines it; export it with opset {} or lower", op,
                       change->opset, NewestOpset());
    }
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      // ONNX Runtime would take a reduction that it does not know for none.
      if (op.starts_with("Scatter") && attribute.name() == "reduction" && attribute.s() == "mean")
        ThrowUnsupported("the model uses {} with the reduction 'mean'; export it with opset {} or lower", op,
                         NewestOpset());
      RequireUnchangedOperators(attribute.g().node(), opset);
      for (const onnx::GraphProto& body : attribute.graphs()) RequireUnchangedOperators(body.node(), opset);
    }
  }
}

template <typename Importer>
void LowerImports(Importer& importer, const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes) {
  for (onnx::OperatorSetIdProto& opset : *importer.mutable_opset_import()) {
    if (!CanLower(opset)) continue;
    RequireUnchangedOperators(nodes, opset.version());
    opset.set_version(NewestOpset());
  }
}

}  // namespace

bool NeedsLowerOpset(std::string_view serialised) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const uint8_t*>(serialised.data()),
      static_cast<int>(std::min<size_t>(serialised.size(), INT32_MAX)));
  while (const uint32_t tag = stream.ReadTag()) {
    if (tag == Wire::MakeTag(onnx::ModelProto::kOpsetImportFieldNumber, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      std::string bytes;
      onnx::OperatorSetIdProto opset;
      if (Wire::ReadBytes(&stream, &bytes) && opset.ParseFromString(bytes) && CanLower(opset)) return true;
    } else if (!Wire::SkipField(&stream, tag)) {
      break;
    }
  }
  return false;
}

void LowerOpset(onnx::ModelProto& model) {
  LowerImports(model, model.graph().node());
  for (onnx::FunctionProto& function : *model.mutable_functions()) LowerImports(function, function.node());
}

}  // namespace assay
