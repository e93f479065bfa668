#include "engine/engine_file.h"

#include "base/element_type.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/hash.h"
#include "base/zip.h"

namespace assay {
namespace {

// It comes first, so that the start of a file is enough to recognise an engine.
constexpr const char* kManifestMember = "manifest.json";
constexpr const char* kGraphName = "model.onnx";
constexpr const char* kLoweredMember = "lowered/model.onnx";
constexpr const char* kHefMember = "hailo/model.hef";

std::string InModelFolder(const std::string& name) { return "model/" + name; }

ModelFiles ReadModelMembers(const ZipReader& archive, const Manifest& manifest) {
  ModelFiles model = {.onnx = archive.Read(InModelFolder(kGraphName))};
  for (const std::string& listed : manifest.external_data) {
    const std::string name = std::filesystem::path(listed).lexically_normal();
    if (!model.external.contains(name)) model.external[name] = archive.Read(InModelFolder(name));
  }
  return model;
}

// Calls visit(member's name, tensor) for each tensor of the examples. They are numbered through all the
// sizes.
template <typename MaybeConstManifest, typename Visit>
void ForEachExampleTensor(MaybeConstManifest& manifest, const Visit& visit) {
  int number = 0;
  for (auto* size : EachSizeOf(manifest)) {
    for (auto& example : size->recording.examples) {
      for (int index = 0; auto& [name, tensor] : example.inputs)
        visit(Format("examples/{}/input{}", number, index++), tensor);
      for (int index = 0; auto& [name, tensor] : example.outputs)
        visit(Format("examples/{}/output{}", number, index++), tensor);
      ++number;
    }
  }
}

}  // namespace

std::string HashOfModel(const ModelFiles& model) {
  std::string hash = HashOf(model.onnx);
  for (const auto& [name, bytes] : model.external)
    hash = HashOf(Format("{} {} {}", hash, name, HashOf(bytes)));
  return hash;
}

void WriteEngineFile(const std::filesystem::path& path, const Manifest& manifest, const ModelFiles& model,
                     std::string_view lowered_model) {
  const std::string text = FormatManifest(manifest);
  std::vector<ZipMember> members = {{kManifestMember, text}, {InModelFolder(kGraphName), model.onnx}};
  for (const auto& [name, bytes] : model.external) members.push_back({InModelFolder(name), bytes});
  if (manifest.lowered_hash) members.push_back({kLoweredMember, lowered_model});
  ForEachExampleTensor(manifest, [&](const std::string& member, const Tensor& tensor) {
    members.push_back({member, BytesOf(tensor)});
  });
  for (const Manifest* size : EachSizeOf(manifest)) {
    for (const auto& [key, bytes] : size->pipeline.caches) members.push_back({"caches/" + key, bytes});
  }
  if (manifest.pipeline.precompiled) members.push_back({kHefMember, manifest.pipeline.precompiled->file});
  WriteZip(path, members);
}

EngineFile ReadEngineFile(const std::filesystem::path& path, Reading reading) {
  const FileKind kind = KindOfFile(path);
  if (kind != FileKind::kEngine && (kind != FileKind::kZip || !ZipReader(path).Contains(kManifestMember))) {
    RefuseFile(path, kind, "an Assay engine");
  }
  const ZipReader archive(path);
  archive.RequireModestSize();
  const std::string text = archive.Read(kManifestMember);
  EngineFile file{.manifest = WithContext(path.string(), [&] { return ParseManifest(text); })};
  const std::optional<std::string>& lowered_hash = file.manifest.lowered_hash;
  const bool reads_model = reading == Reading::kWhole || !lowered_hash;
  if (reads_model) file.model = ReadModelMembers(archive, file.manifest);
  if (lowered_hash) file.lowered_model = archive.Read(kLoweredMember);
  if ((reads_model && HashOfModel(file.model) != file.manifest.pipeline.model_hash) ||
      (lowered_hash && HashOf(file.lowered_model) != lowered_hash)) {
    ThrowInvalid("'{}' is damaged: the model in it is not the one that was verified. Build it again",
                 path.string());
  }
  ForEachExampleTensor(file.manifest, [&](const std::string& member, Tensor& tensor) {
    const std::string bytes = archive.Read(member);
    tensor = WithContext(Format("'{}' is damaged", path.string()), [&] {
      return WithAdvice("build it again", [&] {
        return Tensor::FromBytes(tensor.type(), tensor.shape(), std::as_bytes(std::span(bytes)));
      });
    });
  });
  for (Manifest* size : EachSizeOf(file.manifest)) {
    for (auto& [key, bytes] : size->pipeline.caches) bytes = archive.Read("caches/" + key);
  }
  if (file.manifest.pipeline.precompiled) {
    Precompiled whole = *file.manifest.pipeline.precompiled;
    whole.file = archive.Read(kHefMember);
    file.manifest.pipeline.precompiled = std::make_shared<const Precompiled>(std::move(whole));
  }
  return file;
}

}  // namespace assay
