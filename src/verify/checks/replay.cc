#include <algorithm>

#include "base/difference.h"
#include "base/text.h"
#include "engine/replay.h"
#include "verify/checks/checks.h"

namespace assay {

Findings CheckReplay(CheckContext& context) {
  const Recording& recording = *context.proposal.recording;
  if (recording.examples.empty()) return {Skip("the engine has no recorded examples")};
  if (const auto problem = ReplayExamples(recording, context.model.recipe_or_null(), context.pipeline))
    return {Fail("{}", *problem)};
  const Example& first = recording.examples[0];
  const auto is_loose = [&](const auto& output) {
    return first.limits.at(output.first) >= PeakOf(output.second);
  };
  if (context.IsQuantized() && std::ranges::all_of(first.outputs, is_loose) &&
      (first.result_limit == 0 || first.result_limit >= 1))
    return {Skip("8-bit noise moves the outputs so far that any answer would pass for a recorded one")};
  return {Pass("the engine reproduces its {}", Counted(std::ssize(recording.examples), "recorded example"))};
}

}  // namespace assay
