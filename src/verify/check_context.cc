#include "verify/check_context.h"

#include "backends/registry.h"
#include "engine/batching.h"

namespace assay {

NamedTensors Trial::Run(const NamedTensors& inputs) const {
  return RunInBatches(subject.manifest, pipeline, inputs);
}

bool Trial::IsLowered() const {
  return !subject.manifest.half_nodes.empty() && FindBackend(stages.front().backend).ComputesInHalf();
}

const Answers& Trial::answers() {
  if (kept_answers) return *kept_answers;
  Answers all;
  for (const Sample& sample : samples.items) all.push_back(Run(sample.inputs));
  return kept_answers.emplace(std::move(all));
}

}  // namespace assay
