#include "graph/node_count.h"

#include "base/error.h"
#include "base/limits.h"

namespace assay {
namespace {

class NodeCounter {
 public:
  explicit NodeCounter(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions())
      functions_[KeyOf(function, function.name())] = &function;
  }

  void Count(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, int depth) {
    if (depth > kDeepestNesting)
      ThrowInvalid("its functions or subgraphs are nested more than {} deep, or call themselves",
                   kDeepestNesting);
    for (const onnx::NodeProto& node : nodes) {
      if (++count_ > kMostNodes)
        ThrowUnsupported("it has over {} nodes, which is the limit: export it with its loops kept as loops",
                         kMostNodes);
      for (const onnx::AttributeProto& attribute : node.attribute())
        Count(attribute.g().node(), depth + (attribute.has_g() ? 1 : 0));
      const auto function = functions_.find(KeyOf(node, node.op_type()));
      if (function != functions_.end()) Count(function->second->node(), depth + 1);
    }
  }

 private:
  template <typename Proto>
  static std::string KeyOf(const Proto& proto, std::string_view name) {
    return Format("{}::{}::{}", std::string_view(proto.domain()), name, std::string_view(proto.overload()));
  }

  std::map<std::string, const onnx::FunctionProto*> functions_;
  int64_t count_ = 0;
};

}  // namespace

void RequireFewEnoughNodes(const onnx::ModelProto& model) {
  NodeCounter(model).Count(model.graph().node(), 0);
}

}  // namespace assay
