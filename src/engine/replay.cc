#include "engine/replay.h"

#include <algorithm>

#include "assay/inspect.h"
#include "base/difference.h"
#include "base/error.h"
#include "engine/batching.h"
#include "engine/pictures.h"
#include "tasks/scoring.h"

namespace assay {

bool IsWaived(std::span<const std::string> waivers, std::string_view check, const std::string& culprit) {
  const std::string named = Format("{}:{}", check, culprit);
  return std::ranges::any_of(waivers, [&](const std::string& waiver) {
    return waiver == check || waiver == named || named.starts_with(waiver + '[');
  });
}

bool VerdictCoversThisTarget(const Manifest& manifest) {
  return manifest.verdict.version == Version() &&
         manifest.verdict.target == TargetOf(manifest.pipeline.stages);
}

std::optional<std::string> ReplayExamples(const Recording& recording, const Recipe* recipe,
                                          const Pipeline& pipeline) {
  for (int number = 1; const Example& example : recording.examples) {
    const NamedTensors outputs = pipeline.RunInBatches(BindInputs(pipeline.signature(), example.inputs));
    for (const auto& [name, actual] : outputs) {
      if (!example.outputs.contains(name) || !example.limits.contains(name)) {
        ThrowInvalid("its manifest is damaged: an example lacks '{}'; build the engine again", name);
      }
      const double found = Discrepancy(example.outputs.at(name), actual);
      if (found <= example.limits.at(name)) continue;
      return Format("on recorded example {}, '{}' is off by {:.2g}, where {:.2g} is allowed", number, name,
                    found, example.limits.at(name));
    }
    if (ScorerOf(recipe) != nullptr) {
      const Distance distance = ResultDistance(*recipe, example.outputs, outputs);
      if (distance.value > example.result_limit)
        return Format("on recorded example {}, {}", number, distance.what);
    }
    ++number;
  }
  return recipe == nullptr || recording.examples.empty() ? std::nullopt
                                                         : CompareDeviceWithHost(*recipe, pipeline);
}

std::optional<std::string> ReplayProbe(const Recording& recording, const Probe& probe,
                                       const Pipeline& pipeline) {
  if (probe.example >= recording.examples.size())
    ThrowInvalid("its manifest is damaged: a probe has no example; build the engine again");
  const NamedTensors inputs =
      BindInputs(pipeline.signature(), Filled(recording.examples[probe.example].inputs, probe.fills));
  return JudgeProbe(probe, pipeline.RunInBatches(inputs));
}

std::optional<std::string> ReplayAll(const Manifest& manifest, const Recipe* recipe,
                                     const Pipeline& pipeline) {
  const std::vector<std::string>& waivers = manifest.verdict.allowed;
  for (const StreamFault& fault : pipeline.Audit()) {
    if (fault.is_fault && !IsWaived(waivers, "streams", fault.tensor)) return fault.message;
  }
  for (const Probe& probe : manifest.recording.probes) {
    if (IsWaived(waivers, probe.check, "")) continue;
    if (std::optional<std::string> problem = ReplayProbe(manifest.recording, probe, pipeline)) return problem;
  }
  return ReplayExamples(manifest.recording, recipe, pipeline);
}

}  // namespace assay
