// Replaying the recorded examples, where the verdict does not cover the target.
#pragma once

#include <optional>
#include <string>

#include "engine/manifest.h"
#include "engine/pipeline.h"
#include "tasks/recipe.h"

namespace assay {

// Whether one of the waivers, each "CHECK" or "CHECK:NAME", covers that finding. "images" also covers
// "images[2]".
bool IsWaived(std::span<const std::string> waivers, std::string_view check, const std::string& culprit);

// Whether the gate ran on this version of Assay, and on the targets that the stages have here.
bool VerdictCoversThisTarget(const Manifest& manifest);

// These return what is wrong, if the pipeline does not reproduce the recording. `recipe` may be null.
std::optional<std::string> ReplayExamples(const Recording& recording, const Recipe* recipe,
                                          const Pipeline& pipeline);
std::optional<std::string> ReplayProbe(const Recording& recording, const Probe& probe,
                                       const Pipeline& pipeline);
// All that loading checks on another target, unless the verdict waives it: a precompiled program's scales,
// the probes and the examples.
std::optional<std::string> ReplayAll(const Manifest& manifest, const Recipe* recipe,
                                     const Pipeline& pipeline);

}  // namespace assay
