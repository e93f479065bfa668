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

bool VerdictCoversThisTarget(const EngineInfo& info) {
  return info.verdict.version == Version() && info.verdict.target == TargetOf(info.stages);
}

std::optional<std::string> ReplayExamples(const Manifest& manifest, const Recipe* recipe,
                                          const Pipeline& pipeline) {
  for (int number = 1; const Example& example : manifest.examples) {
    const NamedTensors outputs = RunInBatches(manifest, pipeline, BindInputs(manifest, example.inputs));
    for (const auto& [name, actual] : outputs) {
      if (!example.outputs.contains(name) || !example.limits.contains(name)) {
        ThrowInvalid("its manifest is damaged: an example lacks '{}'; build the engine again", name);
      }
      const double found = Discrepancy(example.outputs.at(name), actual);
      if (found <= example.limits.at(name)) continue;
      return Format("on recorded example {}, '{}' is off by {:.2g}, where {:.2g} is allowed", number, name,
                    found, example.limits.at(name));
    }
    if (recipe != nullptr && DecodesResults(*recipe)) {
      const Distance distance = ResultDistance(*recipe, example.outputs, outputs);
      if (distance.value > example.result_limit)
        return Format("on recorded example {}, {}", number, distance.what);
    }
    ++number;
  }
  return recipe == nullptr || manifest.examples.empty() ? std::nullopt
                                                        : CompareDeviceWithHost(manifest, *recipe, pipeline);
}

std::optional<std::string> ReplayProbe(const Manifest& manifest, const Probe& probe,
                                       const Pipeline& pipeline) {
  if (probe.example >= manifest.examples.size())
    ThrowInvalid("its manifest is damaged: a probe has no example; build the engine again");
  const NamedTensors inputs =
      BindInputs(manifest, Filled(manifest.examples[probe.example].inputs, probe.fills));
  return JudgeProbe(probe, RunInBatches(manifest, pipeline, inputs));
}

std::optional<std::string> ReplayAll(const Manifest& manifest, const Recipe* recipe,
                                     const Pipeline& pipeline) {
  const std::vector<std::string>& waivers = manifest.info.verdict.allowed;
  for (const StreamFault& fault : pipeline.Audit()) {
    if (fault.is_fault && !IsWaived(waivers, "streams", fault.tensor)) return fault.message;
  }
  for (const Probe& probe : manifest.probes) {
    if (IsWaived(waivers, probe.check, "")) continue;
    if (std::optional<std::string> problem = ReplayProbe(manifest, probe, pipeline)) return problem;
  }
  return ReplayExamples(manifest, recipe, pipeline);
}

}  // namespace assay
