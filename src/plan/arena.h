// Sharing one block of memory between buffers that are never alive together.
#pragma once

#include <span>

#include "plan/plan.h"

namespace assay {

// Sets the plan's arena_bytes, and the position of every kArena buffer, aligned to a cache line.
// `times`, if given, is a non-decreasing number for each step. Steps with equal numbers may run together.
void LayOutArena(Plan& plan, std::span<const size_t> times = {});

}  // namespace assay
