#include "graph/read_steps.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace assay {
namespace {

namespace protobuf = google::protobuf;

void CountNode(int64_t& count) {
  if (++count > kMostNodes)
    ThrowUnsupported("it has over {} nodes, which is the limit: export it with its loops kept as loops",
                     kMostNodes);
}

// It stops at damage, which is the parser's to report.
class PartCounter {
 public:
  explicit PartCounter(std::string_view bytes)
      : stream_(reinterpret_cast<const uint8_t*>(bytes.data()),
                static_cast<int>(std::min<size_t>(bytes.size(), INT32_MAX))) {}

  bool Count(const protobuf::Descriptor& type) {
    using Wire = protobuf::internal::WireFormatLite;
    while (const uint32_t tag = stream_.ReadTag()) {
      const bool is_part = Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED;
      if (is_part && ++parts_ > kMostModelParts)
        ThrowUnsupported(
            "it has over {} names, attributes and other parts, which is the limit: export it again",
            kMostModelParts);
      const auto* field = is_part ? type.FindFieldByNumber(Wire::GetTagFieldNumber(tag)) : nullptr;
      const protobuf::Descriptor* inner = field == nullptr ? nullptr : field->message_type();
      if (!(inner == nullptr ? Wire::SkipField(&stream_, tag) : CountInner(*inner))) return false;
    }
    return true;
  }

 private:
  bool CountInner(const protobuf::Descriptor& type) {
    if (&type == onnx::NodeProto::descriptor()) CountNode(nodes_);
    int length = 0;
    if (!stream_.ReadVarintSizeAsInt(&length)) return false;
    const auto [limit, depth_left] = stream_.IncrementRecursionDepthAndPushLimit(length);
    return depth_left >= 0 && Count(type) && stream_.DecrementRecursionDepthAndPopLimit(limit);
  }

  protobuf::io::CodedInputStream stream_;
  int64_t parts_ = 0;
  int64_t nodes_ = 0;
};

class Expansion {
 public:
  explicit Expansion(const onnx::ModelProto& model) : most_bytes_(MostUnpackedBytes(model.ByteSizeLong())) {
    for (const onnx::FunctionProto& function : model.functions())
      functions_[KeyOf(function, function.name())] = &function;
  }

  struct Call {
    const onnx::NodeProto* node;
    const onnx::FunctionProto* function;
    const Call* outer;
  };

  // `call` is null in the main graph.
  void Count(const protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, const Call* call, int depth) {
    if (depth > kDeepestNesting)
      ThrowInvalid("its functions or subgraphs are nested more than {} deep, or call themselves",
                   kDeepestNesting);
    for (const onnx::NodeProto& node : nodes) {
      CountNode(nodes_);
      if (call != nullptr) CountCopy(node);
      for (const onnx::AttributeProto& attribute : node.attribute()) Count(attribute, call, depth);
      if (const auto function = functions_.find(KeyOf(node, node.op_type())); function != functions_.end()) {
        const Call inner = {&node, function->second, call};
        Count(function->second->node(), &inner, depth + 1);
      }
    }
  }

 private:
  template <typename Proto>
  static std::string KeyOf(const Proto& proto, std::string_view name) {
    return Format("{}::{}::{}", std::string_view(proto.domain()), name, std::string_view(proto.overload()));
  }

  // In a function, an attribute may stand for the caller's, or else for a default.
  void Count(const onnx::AttributeProto& attribute, const Call* call, int depth) {
    if (attribute.has_g()) Count(attribute.g().node(), call, depth + 1);
    for (const onnx::GraphProto& body : attribute.graphs()) Count(body.node(), call, depth + 1);
    if (call == nullptr || attribute.ref_attr_name().empty()) return;
    for (const auto* list : {&call->node->attribute(), &call->function->attribute_proto()}) {
      const auto given = std::ranges::find(*list, attribute.ref_attr_name(), &onnx::AttributeProto::name);
      if (given == list->end()) continue;
      CountCopy(*given);
      Count(*given, call->outer, depth);
      return;
    }
  }

  void CountCopy(const protobuf::Message& copied) {
    bytes_ += copied.ByteSizeLong();
    if (bytes_ > most_bytes_)
      ThrowUnsupported("its functions would expand to over {} MB: export it without functions",
                       most_bytes_ >> 20);
  }

  std::map<std::string, const onnx::FunctionProto*> functions_;
  uint64_t most_bytes_;
  uint64_t bytes_ = 0;
  int64_t nodes_ = 0;
};

}  // namespace

void RequireFewEnoughParts(std::string_view serialised) {
  PartCounter(serialised).Count(*onnx::ModelProto::descriptor());
}

void RequireModestExpansion(const onnx::ModelProto& model) {
  Expansion(model).Count(model.graph().node(), nullptr, 0);
}

}  // namespace assay
