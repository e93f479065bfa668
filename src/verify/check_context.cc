#include "verify/check_context.h"

#include "backends/registry.h"

namespace assay {

bool CheckContext::ComputesInHalf() const {
  return !precision().half_nodes.empty() && FindBackend(stages().front().backend).ComputesInHalf();
}

const Answers& CheckContext::answers() {
  if (kept_answers) return *kept_answers;
  Answers all;
  for (const Sample& sample : samples.items) all.push_back(Run(sample.inputs));
  return kept_answers.emplace(std::move(all));
}

}  // namespace assay
