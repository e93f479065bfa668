#include "base/text.h"
#include "engine/replay.h"
#include "verify/checks.h"

namespace assay {

Findings CheckReplay(Trial& trial) {
  const Manifest& manifest = trial.subject.manifest;
  if (manifest.examples.empty()) return {Skip("the engine has no recorded examples")};
  if (const auto problem = ReplayExamples(manifest, trial.subject.recipe_or_null(), trial.pipeline))
    return {Fail("{}", *problem)};
  return {Pass("the engine reproduces its {}", Counted(std::ssize(manifest.examples), "recorded example"))};
}

}  // namespace assay
