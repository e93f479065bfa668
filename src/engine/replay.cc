#include "engine/replay.h"

#include "assay/inspect.h"
#include "base/difference.h"
#include "base/error.h"
#include "engine/batching.h"
#include "engine/pictures.h"
#include "tasks/result_distance.h"

namespace assay {

bool VerdictCoversThisTarget(const EngineInfo& info) {
  return info.verdict.version == Version() && info.verdict.target == TargetOf(info.stages);
}

std::optional<std::string> ReplayExamples(const Manifest& manifest, const Recipe* recipe,
                                          const Pipeline& pipeline) {
  for (int number = 1; const Example& example : manifest.examples) {
    const NamedTensors outputs =
        RunInBatches(manifest, manifest.info.batch, BindInputs(manifest, example.inputs),
                     [&](const NamedTensors& batch) { return pipeline.Run(batch); });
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

}  // namespace assay
