// Choosing, on a simulation of a device, the probes that its engine will replay on the real one.
#pragma once

#include <set>

#include "verify/check_context.h"

namespace assay {

struct ChosenProbes {
  std::vector<Probe> probes;
  FindingsByCheck findings;  // For `corners` and `swaps`.
};

// `constants` are the inputs that are the same in all samples.
ChosenProbes ChooseProbes(CheckContext& context, const std::set<std::string>& constants);

// Returns each pair of inputs that have the same shape and type, and so could be swapped unnoticed.
std::vector<std::pair<std::string, std::string>> LikePairs(const BoundModel& model);

}  // namespace assay
