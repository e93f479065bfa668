// Sharing one block of memory between buffers that are never alive together.
#pragma once

#include "plan/plan.h"

namespace assay {

// Sets the position of every kArena buffer, on a cache line, and the plan's arena_size.
void LayOutArena(Plan& plan);

}  // namespace assay
