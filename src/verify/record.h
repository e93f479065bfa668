// Choosing the examples that travel in an engine.
#pragma once

#include "verify/check_context.h"

namespace assay {

// The first few samples, or one if they are large, with limits that any right engine would meet.
std::vector<Example> RecordExamples(CheckContext& context);
// How many of the first samples those are.
size_t ExampleCount(CheckContext& context);

}  // namespace assay
