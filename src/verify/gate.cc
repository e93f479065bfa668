#include "verify/gate.h"

#include <algorithm>
#include <array>

#include "assay/inspect.h"
#include "base/text.h"
#include "engine/replay.h"
#include "verify/checks/checks.h"

namespace assay {
namespace {

bool Always(const GateRules& /*rules*/) { return true; }
bool WithOfflineCompiler(const GateRules& rules) { return rules.has_offline_compiler; }
bool BeforeOfflineCompiler(const GateRules& rules) {
  return rules.has_offline_compiler && !rules.is_engine_file;
}
bool WhenCalibrating(const GateRules& rules) { return rules.calibrates; }
bool WithStateOnHost(const GateRules& rules) { return rules.has_state && !rules.has_offline_compiler; }
bool WithState(const GateRules& rules) { return rules.has_state; }
bool ForEngineFile(const GateRules& rules) { return rules.is_engine_file; }

// For a check whose findings all come from the proposal.
Findings NoneOfItsOwn(CheckContext& /*context*/) { return {}; }

struct Entry {
  std::string_view name;
  Findings (*run)(CheckContext&);
  bool (*exists)(const GateRules&) = Always;
  size_t most_shown = 4;  // Of its findings.
};

// Every ignored input is listed, and so is all that an offline compiler would refuse.
constexpr size_t kAllFindings = 32;

constexpr auto kChecks = std::to_array<Entry>({
    {"structure", CheckStructure},
    {"connectivity", CheckConnectivity},
    {"compiler", NoneOfItsOwn, BeforeOfflineCompiler, kAllFindings},
    {"calibration", NoneOfItsOwn, WhenCalibrating},
    {"parity", CheckParity},
    {"source_parity", CheckSourceParity},
    {"results", CheckResults},
    {"sensitivity", CheckSensitivity, Always, kAllFindings},
    {"batch", CheckBatch},
    {"frames", CheckFrames, WithStateOnHost},
    {"rollout", CheckRollout, WithState},
    {"ranges", CheckRanges},
    {"precision", CheckPrecision},
    {"recipe", CheckRecipe},
    {"streams", CheckStreams, WithOfflineCompiler},
    {"corners", CheckCorners, WithOfflineCompiler},
    {"swaps", CheckSwaps, WithOfflineCompiler},
    {"replay", CheckReplay, ForEngineFile},
});

bool Applies(const Entry& entry, const GateRules& rules) {
  return entry.exists(rules) && (rules.only.empty() || std::ranges::count(rules.only, entry.name) > 0);
}

Findings RunCheck(const Entry& entry, CheckContext& context) {
  Findings findings = context.proposal.findings[std::string(entry.name)];
  std::ranges::move(FindingsOf([&] { return entry.run(context); }), std::back_inserter(findings));
  return findings;
}

int Severity(CheckStatus status) {
  constexpr std::array kOrder = {CheckStatus::kPass, CheckStatus::kSkipped, CheckStatus::kWarn,
                                 CheckStatus::kFail};
  return static_cast<int>(std::ranges::find(kOrder, status) - kOrder.begin());
}

// The check's status and message are those of its most severe findings.
Check Summarize(const Entry& entry, Findings findings, const GateRules& rules) {
  const auto& [name, run, exists, most_shown] = entry;
  for (Finding& finding : findings) {
    if (finding.status == CheckStatus::kSkipped && std::ranges::count(rules.require, name) > 0) {
      finding = Fail("it is required, but was skipped: {}", finding.message);
    } else if (finding.status == CheckStatus::kFail && IsWaived(rules.allow, name, finding.culprit)) {
      finding = Warn("waived by --allow: {}", finding.message);
    }
  }
  const CheckStatus status =
      std::ranges::max(findings, {}, [](const Finding& one) { return Severity(one.status); }).status;
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    const bool is_caveat = status == CheckStatus::kWarn && finding.status == CheckStatus::kSkipped;
    if ((finding.status == status || is_caveat) && std::ranges::count(lines, finding.message) == 0)
      lines.push_back(finding.message);
  }
  return {std::string(name), status, Join(FirstFew(lines, most_shown), "\n")};
}

}  // namespace

void ValidateRules(const GateRules& rules) {
  std::vector<std::string> names;
  for (const Entry& entry : kChecks) {
    if (entry.exists(rules)) names.emplace_back(entry.name);
  }
  const auto require_known = [&](std::string_view flag, const std::string& name) {
    if (std::ranges::count(names, name) > 0) return;
    ThrowInvalid("{} names the check '{}'{}, but the checks are {}", flag, name, Suggestion(name, names),
                 Join(names, ", "));
  };
  for (const std::string& waiver : rules.allow) require_known("--allow", waiver.substr(0, waiver.find(':')));
  for (const std::string& name : rules.require) require_known("--require", name);
}

void ValidateWaivedNames(const std::vector<std::string>& waivers, const BoundModel& model) {
  std::vector<std::string> names = {"all", "dimensions", "shapes"};
  for (const Graph* graph : {&model.graph, &model.fixed}) {
    for (const Value& value : graph->values) names.push_back(value.name);
    for (const Node& node : graph->nodes) names.insert(names.end(), {node.name, node.op});
  }
  for (const std::string& waiver : waivers) {
    const size_t colon = waiver.find(':');
    if (colon == std::string::npos) continue;
    const std::string name = waiver.substr(colon + 1);
    const std::string stack = name.ends_with(']') ? name.substr(0, name.rfind('[')) : name;
    if (std::ranges::count(names, name) + std::ranges::count(names, stack) > 0) continue;
    ThrowInvalid(
        "--allow names '{}'{}, but the model has no such tensor or node: use the name in the check's message",
        name, Suggestion(name, names));
  }
}

Verdict RunGate(CheckContext& context, const GateRules& rules, const Progress& progress) {
  Verdict verdict = {
      .target = TargetOf(context.stages()), .version = std::string(Version()), .allowed = rules.allow};
  for (const Entry& entry : kChecks) {
    if (!Applies(entry, rules)) continue;
    progress(Format("checking {}", entry.name));
    verdict.checks.push_back(Summarize(entry, RunCheck(entry, context), rules));
    // The other checks could only repeat that in more words.
    if (entry.name == "structure" && !verdict.passed())
      return SkipGate(rules, "the model's structure is broken", verdict.checks[0]);
  }
  verdict.sensitivity = context.sensitivity;
  return verdict;
}

Check SummarizeCheck(std::string_view name, Findings findings, const GateRules& rules) {
  return Summarize(*std::ranges::find(kChecks, name, &Entry::name), std::move(findings), rules);
}

Verdict SkipGate(const GateRules& rules, const std::string& reason, const std::optional<Check>& failed) {
  Verdict verdict = {.version = std::string(Version()), .allowed = rules.allow};
  for (const Entry& entry : kChecks) {
    if (!Applies(entry, rules)) continue;
    verdict.checks.push_back(
        failed && failed->name == entry.name ? *failed : Summarize(entry, {Skip("{}", reason)}, rules));
  }
  return verdict;
}

}  // namespace assay
