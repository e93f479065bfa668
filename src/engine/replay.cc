#include "engine/replay.h"

#include <algorithm>

#include "assay/inspect.h"
#include "base/difference.h"
#include "base/error.h"
#include "engine/batching.h"
#include "engine/pictures.h"
#include "tasks/result_distance.h"

namespace assay {
namespace {

NamedTensors Run(const Manifest& manifest, const Pipeline& pipeline, const NamedTensors& inputs) {
  return RunInBatches(manifest, manifest.info.batch, BindInputs(manifest, inputs),
                      [&](const NamedTensors& batch) { return pipeline.Run(batch); });
}

}  // namespace

bool VerdictCoversThisTarget(const EngineInfo& info) {
  return info.verdict.version == Version() && info.verdict.target == TargetOf(info.stages);
}

std::optional<std::string> ReplayExamples(const Manifest& manifest, const Recipe* recipe,
                                          const Pipeline& pipeline) {
  for (int number = 1; const Example& example : manifest.examples) {
    const NamedTensors outputs = Run(manifest, pipeline, example.inputs);
    for (const auto& [name, actual] : outputs) {
      if (!example.outputs.contains(name) || !example.limits.contains(name)) {
        ThrowInvalid("its manifest is damaged: an example lacks '{}'", name);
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
    ThrowInvalid("its manifest is damaged: a probe has no example");
  return JudgeProbe(probe,
                    Run(manifest, pipeline, Filled(manifest.examples[probe.example].inputs, probe.fills)));
}

std::optional<std::string> ReplayAll(const Manifest& manifest, const Recipe* recipe,
                                     const Pipeline& pipeline) {
  const auto is_waived = [&](const std::string& waiver) {
    return std::ranges::count(manifest.info.verdict.allowed, waiver) > 0;
  };
  for (const StreamFault& fault : pipeline.Audit()) {
    if (!is_waived("streams") && !is_waived("streams:" + fault.tensor)) return fault.message;
  }
  for (const Probe& probe : manifest.probes) {
    if (is_waived(probe.check)) continue;
    if (std::optional<std::string> problem = ReplayProbe(manifest, probe, pipeline)) return problem;
  }
  return ReplayExamples(manifest, recipe, pipeline);
}

}  // namespace assay
