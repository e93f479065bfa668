// Deciding, from the samples, which nodes of a model may compute in FP16.
#pragma once

#include "lowering/lowering.h"
#include "verify/samples.h"

namespace assay {

// Throws for a model that is already quantised. `keep_float` names nodes that must stay in FP32.
Lowering LowerToFp16(const BoundModel& model, const Samples& samples,
                     const std::vector<std::string>& keep_float, int threads);

}  // namespace assay
