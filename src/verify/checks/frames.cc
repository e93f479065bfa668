#include "verify/checks/checks.h"
#include "verify/differences.h"

namespace assay {

// The split only saves time, so a build that cannot prove it goes without, and does not fail.
Findings CheckFrames(CheckContext& context) {
  const FrameSplit* split = context.proposal.frame_split;
  if (split == nullptr) return {};
  const BoundModel& model = context.model;
  const bool is_engine = context.proposal.recording != nullptr;
  Answers found;
  try {
    for (const Sample& sample : context.samples.items)
      found.push_back(split->Run(model.recipe.value(), sample.inputs));
  } catch (const Error& error) {
    if (is_engine || (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported)) throw;
    return {Skip("each step runs the whole model: its frame encoder does not run alone: {}", error.what())};
  }

  const std::string action = found[0].begin()->first;
  for (NamedTensors& one : found) one[action] = one[action].As(context.answers()[0].at(action).type());
  OutputError error = ErrorOf(model, action, context.answers(), found);
  if (context.rounding() != Rounding::kFloat32) error.allowed = AllowedWhenRounded(context.rounding());
  if (!error.IsWithin()) {
    if (is_engine) return {Fail("encoding each frame alone changes '{}' by {:.2g}", action, error.error)};
    return {Skip("each step runs the whole model: encoding each frame alone would change '{}' by {:.2g}",
                 action, error.error)};
  }
  return {Pass("a step encodes only the newest frame, and is within {:.1e} of the full run on {}",
               error.error, context.samples.Describe(found.size()))};
}

}  // namespace assay
