// The stages of a build, in order. Each returns a value that the later ones only read.
#pragma once

#include "assay/build.h"
#include "builder/options.h"
#include "engine/engine_file.h"
#include "engine/manifest.h"
#include "engine/pipeline.h"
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

// What an engine's several sizes have in common.
struct Sharing {
  PipelineOptions compiling;
  std::string backend;  // That of the largest size, once it is chosen. `auto` tries it first for the others.
};

// `stored` is null unless the model comes from an engine file, whose own stages are then the only candidate.
Selection SelectBackend(const BoundModel& model, const Lowering& lowering, const Manifest* stored,
                        const BuildOptions& options, Purpose purpose, const Sharing* sharing = nullptr);

// One input size of a build. Most builds have one.
struct SizeBuild {
  BindResult bound;
  BuildOptions options;            // As for an engine of this size alone.
  std::optional<Size> size;        // Set if there are several.
  std::optional<Manifest> stored;  // Set if the model comes from an engine file.
};

// All sizes are bound before any is compiled, so that a wrong one is reported at once.
std::vector<SizeBuild> BindModelAtEachSize(const std::filesystem::path& path, const BuildOptions& options,
                                           const std::string& shown);
std::vector<SizeBuild> BindEngineAtEachSize(EngineFile file, const BuildOptions& options,
                                            const std::string& shown);

// Lower and SelectBackend, for each of several sizes. Returns one manifest and one report for them all.
Selection SelectAtEachSize(const std::vector<SizeBuild>& sizes, Purpose purpose);

// Returns the manifest with only the last name of each absolute path in its messages, since an engine is
// handed on, and a folder's name may be private.
Manifest WithoutLocalPaths(Manifest manifest, const Graph& graph);

}  // namespace assay
