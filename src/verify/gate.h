// Running every check on one compiled engine.
#pragma once

#include <functional>
#include <string>

#include "verify/trial.h"

namespace assay {

using Progress = std::function<void(const std::string&)>;

// A check that throws on the model's account has failed. `progress` is told of each one.
Verdict RunGate(Trial& trial, const Progress& progress);

// Every check skipped, for that reason.
Verdict SkipGate(const std::vector<StageInfo>& stages, const std::string& reason);

}  // namespace assay
