#include "base/text.h"
#include "engine/frame_split.h"
#include "engine/stages.h"
#include "verify/checks/checks.h"
#include "verify/output_error.h"

namespace assay {

// The split is only a saving, so an engine for which it is not proven simply does without.
Findings CheckFrames(CheckContext& context) {
  const BoundModel& model = context.model;
  const Recipe& recipe = model.recipe.value();
  Manifest manifest = model.manifest;
  manifest.info.stages = context.stages;
  const bool is_engine = !model.manifest.info.stages.empty();
  constexpr std::string_view kWithout = "each step runs the whole model";
  if (is_engine && !manifest.splits_frames) return {Skip("{}", kWithout)};

  if (!RunsOnHost(context.stages)) return {Skip("{}: frames are only encoded apart on the CPU", kWithout)};

  Answers found;
  std::unique_ptr<FrameSplit> split;
  try {
    split = FrameSplit::Find(model.graph, manifest, recipe,
                             {.threads = context.threads, .tunes = context.pipeline.tunes()});
    if (!split) return {Skip("{}: no part of it that sees one frame at a time can be cut off", kWithout)};
    for (const Sample& sample : context.samples.items) found.push_back(split->Run(recipe, sample.inputs));
  } catch (const Error& error) {
    if (is_engine || (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported)) throw;
    return {Skip("{}: its frame encoder does not run alone: {}", kWithout, error.what())};
  }

  const std::string& action = recipe.policy.action;
  for (NamedTensors& one : found) one[action] = one[action].As(context.answers()[0].at(action).type());
  OutputError error = ErrorOf(model, action, context.answers(), found);
  if (context.rounding() != Rounding::kFloat32) error.allowed = kAllowedWhenRounded;
  if (!error.IsWithin()) {
    if (is_engine) return {Fail("encoding each frame alone changes '{}' by {:.2g}", action, error.error)};
    return {Skip("{}: encoding each frame alone would change '{}' by {:.2g}", kWithout, action, error.error)};
  }
  context.frame_caches = split->Caches();
  return {Pass("a step encodes only the newest frame, and is within {:.1e} of the full run on {}",
               error.error, context.samples.Describe(found.size()))};
}

}  // namespace assay
