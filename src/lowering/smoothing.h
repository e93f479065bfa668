// A transformer's tokens have a few channels that are tens of times larger than the rest. One scale for the
// whole tensor would round the rest away. So each channel is divided by a factor, and the weights that read it
// are multiplied by the same: SmoothQuant (Xiao and others, 2022).
#pragma once

#include "lowering/calibration.h"

namespace assay {

// Adds `smoothing`, and its ranges, for the inputs of products whose rounding error it clearly lowers.
void SmoothOutliers(const BoundModel& model, const Calibration& calibration, Quantization& quantization);

}  // namespace assay
