#include "verify/checks.h"

namespace assay {

Findings CheckStreams(Trial& trial) {
  if (!trial.IsOnNpu())
    return {Skip("the HEF's scales are audited on the board, by `assay verify` and at each load")};
  Findings findings = {Pass("every stream is bound by name, and its scale suits its calibrated range")};
  for (const StreamFault& fault : trial.pipeline.Audit())
    findings.push_back(Fail("{}", fault.message).About(fault.tensor));
  return findings;
}

}  // namespace assay
