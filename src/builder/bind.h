// From a model's or an engine's files, and the user's options, to a model for the back ends and the gate.
#pragma once

#include "assay/build.h"
#include "verify/bound_model.h"

namespace assay {

struct Prepared {
  BoundModel model;
  // A fault that leaves nothing to compile, such as a misshapen weight. The model is then incomplete.
  std::optional<Check> failure;
};

// Both throw on bad input, and on a size that the graph cannot honour.
// Messages call the model `shown`.
Prepared PrepareModel(const std::filesystem::path& path, const BuildOptions& options,
                      const std::string& shown);
// The options may give another recipe or other labels to check.
Prepared PrepareEngine(const std::filesystem::path& engine, const BuildOptions& options);

}  // namespace assay
