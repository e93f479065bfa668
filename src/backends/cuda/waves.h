// Rearranging a plan so that it takes fewer launches.
#pragma once

#include <vector>

#include "plan/plan.h"

namespace assay::cuda {

// Sorts the plan's steps into waves, and returns the wave of each. The steps of one wave neither depend on
// each other nor share memory, so they can be one launch.
//
// Each convolution or matrix product is a wave of its own. Light steps wait until none of those can run, so
// that as many as possible run together. A copy before a convolution, or after an elementwise step, is
// dropped.
std::vector<size_t> ArrangeInWaves(Plan& plan);

}  // namespace assay::cuda
