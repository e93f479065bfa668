// Choosing the examples that travel in an engine.
#pragma once

#include "verify/check_context.h"

namespace assay {

// Returns the first few samples, or one if they are large, with limits that any right engine would meet.
std::vector<Example> RecordExamples(CheckContext& context);
// Returns how many of the first samples become examples.
size_t ExampleCount(CheckContext& context);

}  // namespace assay
