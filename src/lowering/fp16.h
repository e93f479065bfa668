// Deciding, from the samples, which nodes of a model may compute in FP16.
#pragma once

#include "verify/samples.h"

namespace assay {

// Sets the manifest's precision, and its choice of nodes. Throws for a model that is already quantised.
void LowerToHalf(BoundModel& model, const Samples& samples, int threads);

}  // namespace assay
