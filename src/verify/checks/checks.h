// The gate's checks. Each is in the file of its name, and is written so that NaN fails it.
// docs/gate.md gives their limits.
#pragma once

#include "verify/check_context.h"

namespace assay {

// No training operators, finite weights, and activations of a sane size.
Findings CheckStructure(CheckContext& context);
// Every input reaches an output by value, after each rewrite.
Findings CheckConnectivity(CheckContext& context);
// Hailo's compiler would take the NPU's part. This and the next three are for an NPU alone.
inline Findings CheckCompiler(CheckContext& context) { return context.model.npu.value().objections; }
// Each of a HEF's streams has a scale that suits its calibrated range.
Findings CheckStreams(CheckContext& context);
Findings JudgeStreams(const std::vector<StreamFault>& faults);
// The chip follows the model with pictures and history each real and zero. Both are in check_probes.cc.
Findings CheckCorners(CheckContext& context);
// No two inputs of one shape are swapped on their way to the chip.
Findings CheckSwaps(CheckContext& context);
// The samples were fit to find 8-bit ranges from.
inline Findings CheckCalibration(CheckContext& context) { return context.model.calibration; }
// The engine's outputs equal the model's, to the model's own rounding.
Findings CheckParity(CheckContext& context);
// They also equal the answers that the source framework recorded.
Findings CheckSourceParity(CheckContext& context);
// The decoded classes, boxes or masks agree: one tensor's large values can hide its small ones.
Findings CheckResults(CheckContext& context);
// Each input moves the model's output, and the engine's about as much.
Findings CheckSensitivity(CheckContext& context);
// Each row of a batch equals its solo run, and a repeated run gives the same again.
Findings CheckBatch(CheckContext& context);
// A policy that encodes each frame only once gives the same actions. For policies alone.
Findings CheckFrames(CheckContext& context);
// No branch of a quantised Concat or Add is rounded to nothing.
Findings CheckRanges(CheckContext& context);
// A model that we lowered still gives its answers, if need be with the rounding simulated.
Findings CheckPrecision(CheckContext& context);
// The recipe fits the graph's first and last operators, the values, and a recorded transform.
Findings CheckRecipe(CheckContext& context);
// An engine file's recorded examples still come out right.
Findings CheckReplay(CheckContext& context);

}  // namespace assay
