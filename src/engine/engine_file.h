// The files that an Engine loads: our own, a plain ZIP whose members docs/engine-format.md lists, and a
// TensorRT plan.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "backends/backend.h"
#include "engine/manifest.h"
#include "graph/onnx.h"

namespace assay {

struct EngineFile {
  Manifest manifest;
  ModelFiles model;
  std::string lowered_model;  // Empty if the file has none.
};

enum class Reading : uint8_t {
  kWhole,
  kEnoughToRun,  // Without the model, if the file has a lowered one.
};

// Hashes the graph and all its weight files.
std::string HashOfModel(const ModelFiles& model);

// The file appears whole or not at all.
void WriteEngineFile(const std::filesystem::path& path, const Manifest& manifest, const ModelFiles& model,
                     std::string_view lowered_model = {});

// Throws, saying what the file is, unless it is a whole engine.
EngineFile ReadEngineFile(const std::filesystem::path& path, Reading reading = Reading::kWhole);

// A plan that was built elsewhere, described as an engine would be. It has no model to verify against.
struct ImportedPlan {
  Manifest manifest;  // Its format is 0, since it comes from no engine file.
  std::unique_ptr<Program> program;
};

// By its content, or by its extension where the content is of no kind that we know.
bool IsPlanFile(const std::filesystem::path& path);

// The file may start with Ultralytics' header: a 32-bit length, then that much JSON. `recipe` is a file or a
// preset; if it is empty, the header's is used. Throws kUnavailable without the tensorrt back end.
ImportedPlan ImportPlan(const std::filesystem::path& path, const std::string& recipe);

}  // namespace assay
