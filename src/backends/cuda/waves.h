// Rearranging a plan so that it takes fewer launches.
#pragma once

#include <vector>

#include "plan/plan.h"

namespace assay::cuda {

// Sorts the plan's steps into waves, and returns the wave of each. The steps of one wave neither depend on
// each other nor share memory, so they can be one launch.
//
// Each convolution or matmul is a wave of its own. Cheap steps are delayed until no such step is ready, so
// that as many as possible run together. Copies before convolutions or after elementwise steps are dropped.
std::vector<size_t> ArrangeInWaves(Plan& plan);

}  // namespace assay::cuda
