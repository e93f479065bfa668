// Sharing one block of memory between buffers that are never alive together.
#pragma once

#include <span>

#include "plan/plan.h"

namespace assay {

// Sets the position of every kArena buffer, on a cache line, and the plan's arena_bytes.
// `times`, if given, has a number for each step, in rising order. Steps with the same number may run
// together.
void LayOutArena(Plan& plan, std::span<const size_t> times = {});

}  // namespace assay
