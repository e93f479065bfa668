#include "verify/gate.h"

#include <array>

#include "assay/inspect.h"
#include "verify/checks.h"

namespace assay {
namespace {

struct Entry {
  const char* name;
  Finding (*run)(Trial&);
};

constexpr std::array kChecks = {
    Entry{"parity", CheckParity},
    Entry{"results", CheckResults},
    Entry{"batch", CheckBatch},
    Entry{"recipe", CheckRecipe},
};

Finding Attempt(const Entry& entry, Trial& trial) {
  try {
    return entry.run(trial);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported) throw;
    return Fail("{}", error.what());
  }
}

}  // namespace

Verdict RunGate(Trial& trial, const Progress& progress) {
  Verdict verdict = {.target = TargetOf(trial.stages), .version = std::string(Version())};
  for (const Entry& entry : kChecks) {
    progress(Format("checking {}", entry.name));
    const Finding finding = Attempt(entry, trial);
    verdict.checks.push_back({entry.name, finding.status, finding.message});
  }
  return verdict;
}

Verdict SkipGate(const std::vector<StageInfo>& stages, const std::string& reason) {
  Verdict verdict = {.target = TargetOf(stages), .version = std::string(Version())};
  for (const Entry& entry : kChecks) verdict.checks.push_back({entry.name, CheckStatus::kSkipped, reason});
  return verdict;
}

}  // namespace assay
