// Running every check on one compiled engine, and what the user's waivers make of the findings.
#pragma once

#include <string>

#include "verify/check_context.h"

namespace assay {

struct GateRules {
  std::vector<std::string> allow;  // "CHECK" or "CHECK:NAME"
  std::vector<std::string> require;
  // These four decide which checks there are.
  bool is_engine_file = false;
  bool has_state = false;
  bool calibrates = false;
  bool has_offline_compiler = false;
  std::vector<std::string> only;  // The checks to run. Empty: all.
};

// Throws if `allow` or `require` names a check that does not exist.
void ValidateRules(const GateRules& rules);
// Throws if a waiver, CHECK:NAME, names nothing in the model.
void ValidateWaivedNames(const std::vector<std::string>& waivers, const BoundModel& model);

// A check that throws because of the model has failed. `progress` is told as each check starts.
Verdict RunGate(CheckContext& context, const GateRules& rules, const Progress& progress);

// Returns one check's entry for the verdict, with the waivers applied.
Check SummarizeCheck(std::string_view name, Findings findings, const GateRules& rules);

// Returns a verdict in which every check is skipped for that reason, except `failed`.
Verdict SkipGate(const GateRules& rules, const std::string& reason, const std::optional<Check>& failed = {});

}  // namespace assay
