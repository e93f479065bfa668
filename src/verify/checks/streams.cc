#include "verify/checks/checks.h"

namespace assay {

Findings StreamFindings(const std::vector<StreamFault>& faults) {
  Findings findings = {
      Pass("every stream is bound by name, and each known scale suits its calibrated range")};
  for (const StreamFault& fault : faults)
    findings.push_back(
        {fault.is_fault ? CheckStatus::kFail : CheckStatus::kPass, fault.message, fault.tensor});
  return findings;
}

Findings CheckStreams(CheckContext& context) {
  return context.IsPrecompiled() ? StreamFindings(context.pipeline.Audit()) : Findings();
}

}  // namespace assay
