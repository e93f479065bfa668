// From a model that has passed the gate in simulation to a HEF: by Hailo's compiler, here or elsewhere.
#pragma once

#include "assay/build.h"
#include "verify/gate.h"

namespace assay {

// As the options say: only prepares the compiler's folder, takes a HEF back, or runs the compiler in a folder
// beside the engine. What it finds joins the manifest's `compiler` check, and fails it if an input is lost.
void CompileForNpu(const BoundModel& model, const BuildOptions& options, const std::filesystem::path& engine,
                   Manifest& manifest);

// Throws now what taking the HEF back would throw later.
void RequireHefFile(const std::filesystem::path& path);

}  // namespace assay
