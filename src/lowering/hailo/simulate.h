// Making a model stand for what a Hailo NPU would compute, so that the gate can judge it on the CPU.
#pragma once

#include "assay/build.h"
#include "verify/gate.h"

namespace assay {

// Cuts the model, lists the compiler's objections, and lowers the NPU's part to 8 bits throughout. Returns a
// failed check if that leaves nothing to simulate.
std::optional<Check> SimulateNpu(BoundModel& model, const BuildOptions& options, int threads,
                                 const Progress& progress);

}  // namespace assay
