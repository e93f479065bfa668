#include "verify/checks/checks.h"

namespace assay {

Findings JudgeStreams(const std::vector<StreamFault>& faults) {
  Findings findings = {
      Pass("every stream is bound by name, and each known scale suits its calibrated range")};
  for (const StreamFault& fault : faults)
    findings.push_back(
        {fault.is_fault ? CheckStatus::kFail : CheckStatus::kPass, fault.message, fault.tensor});
  return findings;
}

Findings CheckStreams(CheckContext& context) {
  if (!context.IsOnNpu())
    return {Skip(
        "the HEF's scales are audited where HailoRT is: on the board, by `assay verify` and at each load")};
  return JudgeStreams(context.pipeline.Audit());
}

}  // namespace assay
