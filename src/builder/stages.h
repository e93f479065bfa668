// The stages of a build, in order. Each returns a value that the later ones only read.
#pragma once

#include "assay/build.h"
#include "builder/options.h"
#include "engine/engine_file.h"
#include "engine/manifest.h"
#include "lowering/lowering.h"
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

// A failure to bind is passed on as the lowering's own. `stored` is null unless the model comes from an
// engine file, which keeps its precision, except that an FP32 engine can be tried in FP16.
Lowering Lower(const BindResult& bound, const Manifest* stored, const BuildOptions& options, Purpose purpose);

// Returns the manifest as far as it follows from these: without a back end, a verdict or a recording.
Manifest DraftManifest(const BoundModel& model, const Precision& precision, int64_t workspace);

struct Selection {
  Manifest manifest;   // If no back end passes, that of the fastest.
  std::string report;  // The HTML page, if the options ask for one.
  std::string plan;    // The back end's own file, likewise.
};

// `stored` is null unless the model comes from an engine file, whose own stages are then the only candidate.
Selection SelectBackend(const BoundModel& model, const Lowering& lowering, const Manifest* stored,
                        const BuildOptions& options, Purpose purpose);

// Returns the manifest with only the last name of each absolute path in its messages, since an engine is
// handed on, and a folder's name may be private.
Manifest WithoutLocalPaths(Manifest manifest, const Graph& graph);

}  // namespace assay
