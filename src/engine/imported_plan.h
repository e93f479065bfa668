// A TensorRT plan that was built elsewhere, described as an engine would be. It has no model to verify
// against.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "backends/backend.h"
#include "engine/manifest.h"

namespace assay {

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
