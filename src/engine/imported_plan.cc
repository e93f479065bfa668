#include "engine/engine_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backends/registry.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/batching.h"
#include "recipe/recipe.h"

namespace assay {
namespace {

using Json = nlohmann::json;

constexpr const char* kBackend = "tensorrt";
constexpr size_t kLengthBytes = 4;

bool HasHeader(std::string_view file) {
  return file.size() > kLengthBytes && file.substr(kLengthBytes).starts_with("{\"") &&
         !file.starts_with("ftrt") && !file.starts_with("ptrt");
}

std::string PythonScalar(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  return value.is_string() || value.is_number() ? value.dump() : "None";
}

// As Ultralytics writes the same entry into an ONNX model. No entry that we read has nested containers.
std::string MetadataText(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_structured()) return PythonScalar(value);
  std::vector<std::string> parts;
  for (const auto& item : value.items())
    parts.push_back((value.is_object() ? Json(item.key()).dump() + ": " : "") + PythonScalar(item.value()));
  return value.is_object() ? Format("{{{}}}", Join(parts, ", ")) : Format("[{}]", Join(parts, ", "));
}

// Leaves `file` at the plan itself.
Metadata TakeHeader(std::string_view& file) {
  if (!HasHeader(file)) return {};
  size_t length = 0;
  for (size_t i = 0; i < kLengthBytes; ++i) length |= size_t{static_cast<unsigned char>(file[i])} << (8 * i);
  file.remove_prefix(kLengthBytes);
  if (length >= file.size())
    ThrowInvalid("it is cut short: no plan follows its Ultralytics header of {} bytes; copy it again",
                 length);
  const std::string_view text = file.substr(0, length);
  const Json header = Json::accept(text) ? ParseJson<Json>(text) : Json();
  if (!header.is_object())
    ThrowInvalid("it is damaged: its Ultralytics header is not valid JSON; copy it again");
  file.remove_prefix(length);
  Metadata metadata;
  for (const auto& item : header.items()) metadata[item.key()] = MetadataText(item.value());
  return metadata;
}

std::optional<Size> PictureSize(const std::optional<Recipe>& recipe) {
  if (!recipe) return std::nullopt;
  for (const auto& [name, input] : PictureInputs(*recipe)) {
    if (input.size) return input.size;
  }
  return std::nullopt;
}

void FindBatch(Signature& signature) {
  FindInputBatchAxes(signature);
  if (signature.input_batch_axes.empty()) {
    FindFixedBatch(signature);
    return;
  }
  for (const TensorInfo& output : signature.outputs) {
    const auto dynamic = std::ranges::find(output.shape, kOpen);
    signature.output_batch_axes[output.name] =
        dynamic == output.shape.end() ? -1 : static_cast<int>(dynamic - output.shape.begin());
  }
}

}  // namespace

bool IsPlanFile(const std::filesystem::path& path) {
  const FileKind kind = KindOfFile(path);
  if (kind == FileKind::kTensorRtPlan) return true;
  const std::string extension = ExtensionOf(path);
  return (extension == ".trt" || extension == ".engine" || extension == ".plan") &&
         (kind == FileKind::kUnknown || HasHeader(ReadFileStart(path, 2 * kLengthBytes)));
}

ImportedPlan ImportPlan(const std::filesystem::path& path, const std::string& recipe) {
  const Backend* backend =
      WithContext(Format("'{}' is a TensorRT plan", path.string()), [] { return &FindBackend(kBackend); });
  const std::string file = ReadFile(path);
  return WithContext(path.string(), [&] {
    std::string_view plan = file;
    const Metadata header = TakeHeader(plan);
    std::optional<Recipe> chosen = ChooseRecipe(recipe, [&] { return RecipeFromMetadata(header); });
    ImportedProgram imported = backend->Import(plan, PictureSize(chosen));
    // Only the outputs tell how the header's task is decoded.
    if (recipe.empty()) chosen = RecipeFromMetadata(header, imported.outputs, imported.inputs);
    Manifest manifest = {.model = path.filename(),
                         .backend = kBackend,
                         .backend_reason = "the file is a TensorRT plan",
                         .pipeline = {{imported.inputs, imported.outputs, imported.batch},
                                      {{kBackend, NamesOf(imported.inputs), NamesOf(imported.outputs)}}}};
    FindBatch(manifest.pipeline.signature);
    if (chosen) manifest.recipe = FormatRecipe(BindRecipe(*chosen, imported.inputs, imported.outputs));
    return ImportedPlan{std::move(manifest), std::move(imported.program)};
  });
}

}  // namespace assay
