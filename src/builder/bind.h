// The first stages of a build: reading a model or an engine, settling its shapes, and binding its recipe.
#pragma once

#include "assay/build.h"
#include "engine/engine_file.h"
#include "verify/bound_model.h"

namespace assay {

struct BindResult {
  BoundModel model;
  // A fault that leaves nothing to compile, such as a misshapen weight. The model is then incomplete.
  std::optional<Check> failure;
};

// Both throw on bad input, and on a size that the graph cannot honour. Messages call the file `shown`.
BindResult BindModel(const std::filesystem::path& path, const BuildOptions& options,
                     const std::string& shown);
// The options may give another recipe or other labels to check.
BindResult BindEngine(ModelFiles files, const Manifest& manifest, const BuildOptions& options,
                      const std::string& shown);

}  // namespace assay
