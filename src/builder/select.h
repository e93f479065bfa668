// The compile and judge stages of a build: compiles the model for each back end, and keeps the fastest that
// passes the gate.
#pragma once

#include "builder/options.h"
#include "engine/manifest.h"
#include "lowering/lowering.h"
#include "verify/bound_model.h"

namespace assay {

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

}  // namespace assay
