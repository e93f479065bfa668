#include "verify/gate.h"

#include <algorithm>
#include <array>

#include "assay/inspect.h"
#include "base/text.h"
#include "verify/checks.h"

namespace assay {
namespace {

struct Entry {
  std::string_view name;
  Findings (*run)(Trial&);
};

constexpr std::array kChecks = {
    Entry{"structure", CheckStructure}, Entry{"connectivity", CheckConnectivity},
    Entry{"compiler", CheckCompiler},   Entry{"calibration", CheckCalibration},
    Entry{"parity", CheckParity},       Entry{"source_parity", CheckSourceParity},
    Entry{"results", CheckResults},     Entry{"sensitivity", CheckSensitivity},
    Entry{"batch", CheckBatch},         Entry{"frames", CheckFrames},
    Entry{"ranges", CheckRanges},       Entry{"precision", CheckPrecision},
    Entry{"recipe", CheckRecipe},       Entry{"streams", CheckStreams},
    Entry{"corners", CheckCorners},     Entry{"swaps", CheckSwaps},
    Entry{"replay", CheckReplay},
};

bool Exists(const Entry& entry, const GateRules& rules) {
  if (entry.name == "streams" || entry.name == "corners" || entry.name == "swaps") return rules.is_for_npu;
  if (entry.name == "compiler") return rules.is_for_npu && !rules.replays;
  if (entry.name == "frames") return rules.is_policy && !rules.is_for_npu;
  if (entry.name == "calibration") return rules.calibrates;
  return entry.name != "replay" || rules.replays;
}

bool Applies(const Entry& entry, const GateRules& rules) {
  return Exists(entry, rules) && (rules.only.empty() || std::ranges::count(rules.only, entry.name) > 0);
}

Findings Attempt(const Entry& entry, Trial& trial) {
  try {
    return entry.run(trial);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kInternal) throw;
    return {Fail("{}", error.what())};
  }
}

// "images" also waives "images[2]".
bool Waives(const std::string& waiver, std::string_view check, const std::string& culprit) {
  const std::string named = Format("{}:{}", check, culprit);
  return waiver == check || waiver == named || named.starts_with(waiver + '[');
}

int Gravity(CheckStatus status) {
  constexpr std::array kOrder = {CheckStatus::kPass, CheckStatus::kSkipped, CheckStatus::kWarn,
                                 CheckStatus::kFail};
  return static_cast<int>(std::ranges::find(kOrder, status) - kOrder.begin());
}

// The gravest findings speak for the check.
Check Summarize(std::string_view name, Findings findings, const GateRules& rules) {
  // Every deaf input counts, and so does all that the compiler would refuse.
  const size_t most_shown = name == "sensitivity" || name == "compiler" ? 32 : 4;
  for (Finding& finding : findings) {
    if (finding.status == CheckStatus::kSkipped && std::ranges::count(rules.require, name) > 0) {
      finding = Fail("it is required, but was skipped: {}", finding.message);
    } else if (finding.status == CheckStatus::kFail &&
               std::ranges::any_of(rules.allow, [&](const std::string& waiver) {
                 return Waives(waiver, name, finding.culprit);
               })) {
      finding = Warn("waived by --allow: {}", finding.message);
    }
  }
  const CheckStatus status =
      std::ranges::max(findings, {}, [](const Finding& one) { return Gravity(one.status); }).status;
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    const bool is_caveat = status == CheckStatus::kWarn && finding.status == CheckStatus::kSkipped;
    if ((finding.status == status || is_caveat) && std::ranges::count(lines, finding.message) == 0)
      lines.push_back(finding.message);
  }
  if (const size_t count = lines.size(); count > most_shown + 1) {
    lines.resize(most_shown);
    lines.push_back(Format("and {} more like these", count - most_shown));
  }
  return {std::string(name), status, Join(lines, "\n")};
}

}  // namespace

void ValidateRules(const GateRules& rules) {
  std::vector<std::string> names;
  for (const Entry& entry : kChecks) {
    if (Exists(entry, rules)) names.emplace_back(entry.name);
  }
  const auto require_known = [&](std::string_view flag, const std::string& name) {
    if (std::ranges::count(names, name) > 0) return;
    ThrowInvalid("{} names the check '{}'{}, but the checks are {}", flag, name, Suggestion(name, names),
                 Join(names, ", "));
  };
  for (const std::string& waiver : rules.allow) require_known("--allow", waiver.substr(0, waiver.find(':')));
  for (const std::string& name : rules.require) require_known("--require", name);
}

Verdict RunGate(Trial& trial, const GateRules& rules, const Progress& progress) {
  Verdict verdict = {
      .target = TargetOf(trial.stages), .version = std::string(Version()), .allowed = rules.allow};
  for (const Entry& entry : kChecks) {
    if (!Applies(entry, rules)) continue;
    progress(Format("checking {}", entry.name));
    verdict.checks.push_back(Summarize(entry.name, Attempt(entry, trial), rules));
    // The other checks could only repeat that in more words.
    if (entry.name == "structure" && !verdict.passed())
      return SkipGate(rules, "the model's structure is broken", verdict.checks[0]);
  }
  return verdict;
}

Verdict SkipGate(const GateRules& rules, const std::string& reason, const std::optional<Check>& failed) {
  Verdict verdict = {.version = std::string(Version()), .allowed = rules.allow};
  for (const Entry& entry : kChecks) {
    if (!Applies(entry, rules)) continue;
    verdict.checks.push_back(
        failed && failed->name == entry.name ? *failed : Summarize(entry.name, {Skip("{}", reason)}, rules));
  }
  return verdict;
}

}  // namespace assay
