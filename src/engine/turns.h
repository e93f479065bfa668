// Timing two engines in turns, so that a change in the machine's speed affects both.
#pragma once

#include <array>

#include "assay/bench.h"

namespace assay {

// Returns the milliseconds of each run of each engine, on its own inputs.
std::array<std::vector<double>, 2> TimeInTurns(std::array<const Engine*, 2> engines,
                                               const std::array<NamedTensors, 2>& inputs,
                                               const BenchOptions& options);

}  // namespace assay
