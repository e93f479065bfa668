// The corners and the swaps, on the real device. For a simulation, the findings come from ChooseProbes.
#include <algorithm>

#include "base/text.h"
#include "engine/replay.h"
#include "verify/checks/checks.h"
#include "verify/record.h"

namespace assay {
namespace {

constexpr std::string_view kUnrecorded = "the engine has no probes, as after --no-verify: build it again";

// Returns no findings if all probes pass.
Findings Replay(CheckContext& context, std::span<const Probe> probes) {
  Findings findings;
  for (const Probe& probe : probes) {
    if (const auto problem = ReplayProbe(*context.proposal.recording, probe, context.pipeline))
      findings.push_back(Fail("{}", *problem));
  }
  return findings;
}

std::vector<Probe> Recorded(const CheckContext& context, std::string_view check) {
  std::vector<Probe> probes = context.proposal.recording->probes;
  std::erase_if(probes, [&](const Probe& probe) { return probe.check != check; });
  return probes;
}

}  // namespace

Findings CheckCorners(CheckContext& context) {
  if (!context.IsPrecompiled()) return {};
  const std::vector<Probe> probes = Recorded(context, "corners");
  if (context.proposal.recording->examples.empty()) return {Skip("{}", kUnrecorded)};
  Findings findings = Replay(context, probes);
  const bool is_clear = std::ranges::any_of(probes, [](const Probe& probe) { return !probe.wrong.empty(); });
  findings.push_back(is_clear ? Pass("the chip follows the model with each kind of input real and zero")
                              : Skip("8-bit noise hides the difference between real and zero inputs"));
  return findings;
}

Findings CheckSwaps(CheckContext& context) {
  const auto pairs = LikePairs(context.model);
  if (pairs.empty()) return {Skip("no two inputs have the same shape")};
  if (!context.IsPrecompiled()) return {};
  if (context.proposal.recording->examples.empty()) return {Skip("{}", kUnrecorded)};
  const std::vector<Probe> probes = Recorded(context, "swaps");
  Findings findings = Replay(context, probes);
  findings.push_back(probes.size() == pairs.size()
                         ? Pass("the chip keeps apart {} of like inputs", Counted(std::ssize(pairs), "pair"))
                         : Skip("for {} of {} of like inputs, no probe shows a swap above the 8-bit noise",
                                pairs.size() - probes.size(), Counted(std::ssize(pairs), "pair")));
  return findings;
}

}  // namespace assay
