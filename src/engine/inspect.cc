#include "assay/inspect.h"

#include "base/error.h"
#include "base/file_kind.h"
#include "engine/engine_file.h"
#include "recipe/recipe.h"

namespace assay {
namespace {

ModelInfo Describe(const Model& model) {
  const Graph& graph = model.graph;
  ModelInfo info = {.producer = model.producer,
                    .opset = graph.opset(),
                    .inputs = graph.Describe(graph.inputs),
                    .outputs = graph.Describe(graph.outputs),
                    .metadata = model.metadata};
  // These are megabytes that only the gate can read.
  for (auto& [key, value] : info.metadata) {
    if (key.starts_with("assay.") && key != kRecipeKey) value = Format("({} bytes)", value.size());
  }
  for (const Value& value : graph.values) {
    // 64-bit integers are shapes and indices.
    if (value.constant && value.type != DataType::kInt64) info.parameters += value.constant->size();
  }
  for (const Node& node : graph.nodes) ++info.operators[node.op];
  return info;
}

}  // namespace

Inspection Inspect(const std::filesystem::path& path) {
  const FileKind kind = KindOfFile(path);
  Inspection inspection;
  ModelFiles files;
  if (kind == FileKind::kOnnx) {
    files = ReadModelFiles(path);
  } else if (kind == FileKind::kEngine || kind == FileKind::kZip) {
    EngineFile file = ReadEngineFile(path);
    inspection.engine = WithContext(path.string(), [&] { return InfoOf(file.manifest); });
    files = std::move(file.model);
  } else {
    RefuseFile(path, kind, "an Assay engine or an ONNX model");
  }
  inspection.model = WithContext(path.string(), [&] { return Describe(ParseModel(files)); });
  return inspection;
}

}  // namespace assay
