#include "graph/read_steps.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "graph/schema.h"

namespace assay {
namespace {

constexpr int kWidelyReadOpset = 24;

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
  return IsStandardDomain(opset.domain()) && opset.version() > kWidelyReadOpset &&
         opset.version() <= kNewestReadableOpset;
}

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// Opset 28 adds `mode`, whose default is what the operator did before.
void DropSpaceToDepthMode(onnx::NodeProto& node) {
  auto& attributes = *node.mutable_attribute();
  const auto mode = std::ranges::find_if(attributes, [](const auto& one) { return one.name() == "mode"; });
  if (mode == attributes.end()) return;
  if (mode->s() != "DCR")
    ThrowUnsupported(
        "the model uses SpaceToDepth with the mode of opset 28; export it with opset {} or lower",
        NewestOpset());
  attributes.erase(mode);
}

// Returns the oldest opset that defines each of the nodes as `opset` does.
int OldestOpsetFor(Nodes& nodes, int opset) {
  int oldest = kWidelyReadOpset;
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      // ONNX Runtime would take a reduction that it does not know for none.
      if (node.op_type().starts_with("Scatter") && attribute.name() == "reduction" && attribute.s() == "mean")
        ThrowUnsupported("the model uses {} with the reduction 'mean'; export it with opset {} or lower",
                         node.op_type(), NewestOpset());
      if (attribute.has_g())
        oldest = std::max(oldest, OldestOpsetFor(*attribute.mutable_g()->mutable_node(), opset));
      for (onnx::GraphProto& body : *attribute.mutable_graphs())
        oldest = std::max(oldest, OldestOpsetFor(*body.mutable_node(), opset));
    }
    if (!IsStandardDomain(node.domain())) continue;
    const std::string op(node.op_type());
    const auto* change = std::ranges::find(kOperatorChanges, op, &OperatorChange::op);
    if (change != kOperatorChanges.end() && change->opset <= opset) {
      ThrowUnsupported("the model uses {} as opset {} defines it; export it with opset {} or lower", op,
                       change->opset, NewestOpset());
    }
    if (op == "SpaceToDepth") DropSpaceToDepthMode(node);
    if (const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, std::min(opset, NewestOpset())))
      oldest = std::max(oldest, schema->SinceVersion());
  }
  return oldest;
}

// Calls visit(its import of ONNX's operators, its nodes) for the graph and for each function.
template <typename Visit>
void ForEachImportToLower(onnx::ModelProto& model, const Visit& visit) {
  const auto visit_imports = [&](auto& importer, Nodes& nodes) {
    for (onnx::OperatorSetIdProto& opset : *importer.mutable_opset_import()) {
      if (CanLower(opset)) visit(opset, nodes);
    }
  };
  if (model.has_graph()) visit_imports(model, *model.mutable_graph()->mutable_node());
  for (onnx::FunctionProto& function : *model.mutable_functions())
    visit_imports(function, *function.mutable_node());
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
  int oldest = kWidelyReadOpset;
  ForEachImportToLower(model, [&](const onnx::OperatorSetIdProto& opset, Nodes& nodes) {
    oldest = std::max(oldest, OldestOpsetFor(nodes, static_cast<int>(opset.version())));
  });
  ForEachImportToLower(model, [&](onnx::OperatorSetIdProto& opset, const Nodes& /*nodes*/) {
    opset.set_version(std::min<int64_t>(opset.version(), oldest));
  });
}

}  // namespace assay
