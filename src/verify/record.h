// Choosing the examples and the probes that travel in an engine, to be replayed on other targets.
#pragma once

#include <set>

#include "verify/check_context.h"

namespace assay {

// Returns the first few samples, or one if they are large, with limits that any right engine would meet.
std::vector<Example> RecordExamples(CheckContext& context);
// Returns how many of the first samples become examples.
size_t ExampleCount(CheckContext& context);

struct ChosenProbes {
  std::vector<Probe> probes;
  FindingsByCheck findings;  // For `corners` and `swaps`.
};

// `constants` are the inputs that are the same in all samples.
ChosenProbes ChooseProbes(CheckContext& context, const std::set<std::string>& constants);

// Returns each pair of inputs that have the same shape and type, and so could be swapped unnoticed.
std::vector<std::pair<std::string, std::string>> LikePairs(const BoundModel& model);

}  // namespace assay
