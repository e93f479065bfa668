#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <onnx/inliner/inliner.h>

#include <algorithm>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/memory.h"
#include "graph/onnx.h"
#include "graph/proto.h"
#include "graph/read_steps.h"
#include "graph/schema.h"

namespace assay {
namespace {

// ONNX Runtime, our reference, runs nothing older.
constexpr int kOldestOpset = 7;

constexpr std::string_view kExportAgain = "it is not valid ONNX, so export it again";

// Hands bytes to protobuf, and frees the memory of those that it has taken.
class FreeingStream final : public google::protobuf::io::CopyingInputStream {
 public:
  explicit FreeingStream(std::span<char> bytes) : rest_(bytes) {}

  int Read(void* buffer, int size) override {
    const std::span<char> piece = rest_.first(std::min<size_t>(size, rest_.size()));
    std::ranges::copy(piece, static_cast<char*>(buffer));
    DiscardPages(piece);
    rest_ = rest_.subspan(piece.size());
    return static_cast<int>(piece.size());
  }

 private:
  std::span<char> rest_;
};

// Reads the bytes through `stream`, if that is given.
onnx::ModelProto ParseProto(const std::string& bytes,
                            google::protobuf::io::ZeroCopyInputStream* stream = nullptr) {
  RequireFewEnoughParts(bytes);
  onnx::ModelProto proto;
  const bool is_parsed =
      stream == nullptr ? proto.ParseFromString(bytes) : proto.ParseFromZeroCopyStream(stream);
  if (!is_parsed || !proto.has_graph() || proto.opset_import().empty()) {
    ThrowInvalid("the ONNX file is cut short or damaged ({} bytes): copy or export it again", bytes.size());
  }
  LowerOpset(proto);
  return proto;
}

void InlineFunctions(onnx::ModelProto& proto) {
  if (proto.functions().empty()) return;
  try {
    onnx::inliner::InlineLocalFunctions(proto, /*convert_version=*/true);
  } catch (const std::exception& error) {
    ThrowInvalid("the model's functions cannot be expanded: {}", error.what());
  }
}

Model ReadModel(onnx::ModelProto& proto) {
  WithAdvice(kExportAgain, [&] { RequireModestExpansion(proto); });
  WithAdvice(kExportAgain, [&] { InlineFunctions(proto); });

  Model model{.producer = proto.producer_name()};
  if (!proto.producer_version().empty()) model.producer += " " + proto.producer_version();
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();

  Graph& graph = model.graph;
  for (const auto& opset : proto.opset_import()) {
    graph.opsets[opset.domain() == "ai.onnx" ? "" : opset.domain()] = static_cast<int>(opset.version());
  }
  graph.opsets.try_emplace("", kOldestOpset);
  if (graph.opset() < kOldestOpset || graph.opset() > NewestOpset()) {
    ThrowUnsupported("the model uses opset {}; export it with an opset from {} to {}", graph.opset(),
                     kOldestOpset, kNewestReadableOpset);
  }
  WithAdvice(kExportAgain, [&] {
    ReadGraph(*proto.mutable_graph(), graph);
    RemoveDeadNodes(graph);
    for (const Node& node : graph.nodes)
      WithContext(node.Describe(), [&] { CheckAgainstSchema(graph, node); });
  });
  return model;
}

}  // namespace

ModelFiles ReadModelFiles(const std::filesystem::path& path) {
  const FileKind kind = KindOfFile(path);
  if (kind != FileKind::kOnnx) RefuseFile(path, kind, "an ONNX model");
  ModelFiles files{.onnx = ReadFile(path)};
  WithContext(path.string(), [&] {
    onnx::ModelProto proto = ParseProto(files.onnx);
    files.external = ReadExternalData(proto, path);
  });
  return files;
}

Model ParseModel(const ModelFiles& files) {
  onnx::ModelProto proto = ParseProto(files.onnx);
  InlineExternalData(proto, files.external);
  return ReadModel(proto);
}

Model ParseAndFreeModel(ModelFiles files) {
  constexpr int kPieceBytes = 1 << 20;
  FreeingStream source(files.onnx);
  google::protobuf::io::CopyingInputStreamAdaptor stream(&source, kPieceBytes);
  onnx::ModelProto proto = ParseProto(files.onnx, &stream);
  InlineAndFreeExternalData(proto, std::move(files.external));
  return ReadModel(proto);
}

std::optional<std::string> RewriteForOnnxRuntime(const ModelFiles& files) {
  if (files.external.empty() && !NeedsLowerOpset(files.onnx)) return std::nullopt;
  onnx::ModelProto proto = ParseProto(files.onnx);
  InlineNestedData(proto, files.external);
  return proto.SerializeAsString();
}

Tensor ParseTensor(std::string_view bytes) {
  onnx::TensorProto proto;
  if (!proto.ParseFromString(bytes)) ThrowInvalid("not an ONNX tensor");
  return FromProto(proto);
}

}  // namespace assay
