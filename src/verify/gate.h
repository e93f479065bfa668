// Running every check on one compiled engine, and what the user's waivers make of the findings.
#pragma once

#include <functional>
#include <string>

#include "verify/check_context.h"

namespace assay {

using Progress = std::function<void(const std::string&)>;

struct GateRules {
  std::vector<std::string> allow;  // "CHECK" or "CHECK:NAME"
  std::vector<std::string> require;
  bool replays = false;  // The model is an engine file.
  bool is_policy = false;
  bool calibrates = false;
  bool is_for_npu = false;
  std::vector<std::string> only;  // The checks to run. Empty: all.
};

// Throws if they name a check that there is not.
void ValidateRules(const GateRules& rules);

// A check that throws on the model's account has failed. `progress` is told of each one.
Verdict RunGate(CheckContext& context, const GateRules& rules, const Progress& progress);

// One check's findings, as the verdict has them, with the waivers applied.
Check SummarizeCheck(std::string_view name, Findings findings, const GateRules& rules);

// Every check skipped for that reason, but for one that has already failed, if that is given.
Verdict SkipGate(const GateRules& rules, const std::string& reason, const std::optional<Check>& failed = {});

}  // namespace assay
