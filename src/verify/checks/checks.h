// The gate's checks. Each is in the file of its name, and is written so that NaN fails it.
// docs/gate.md gives their limits.
#pragma once

#include "verify/check_context.h"

namespace assay {

// No training operators, finite weights, and activations of a sane size.
Findings CheckStructure(CheckContext& context);
// Every input reaches an output by value, after each rewrite.
Findings CheckConnectivity(CheckContext& context);
// Each stream of a precompiled stage has a scale that suits its calibrated range.
Findings CheckStreams(CheckContext& context);
Findings StreamFindings(const std::vector<StreamFault>& faults);
// A precompiled stage follows the model with pictures and history each real and zero. This and the next are
// in probes.cc.
Findings CheckCorners(CheckContext& context);
// No two inputs of one shape are swapped on their way to a precompiled stage.
Findings CheckSwaps(CheckContext& context);
// The engine's outputs equal the model's, to the model's own rounding.
Findings CheckParity(CheckContext& context);
// They also equal the answers that the source framework recorded.
Findings CheckSourceParity(CheckContext& context);
// The decoded classes, boxes or masks agree: one tensor's large values can hide its small ones.
Findings CheckResults(CheckContext& context);
// Each input moves the model's output, and the engine's about as much.
Findings CheckSensitivity(CheckContext& context);
// Each row of a batch equals that sample run alone, and a repeated run gives the same again.
Findings CheckBatch(CheckContext& context);
// A proposed frame split, which encodes each frame only once, gives the same actions.
Findings CheckFrames(CheckContext& context);
// A policy's state is carried, its engine follows the model over many steps, and its recipe gives the actions
// of a recorded episode.
Findings CheckRollout(CheckContext& context);
// No branch of a quantised Concat or Add is rounded to nothing.
Findings CheckRanges(CheckContext& context);
// A model that we lowered still gives its answers, if need be with the rounding simulated.
Findings CheckPrecision(CheckContext& context);
// The recipe fits the graph's first and last operators, the values, and a recorded transform.
Findings CheckRecipe(CheckContext& context);
// An engine file's recorded examples still come out right.
Findings CheckReplay(CheckContext& context);

}  // namespace assay
