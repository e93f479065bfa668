// A transformer's activations have outliers tens of times larger than the rest, which one scale for the whole
// tensor would round away. They lie in a few channels, or in a few tokens.
//
// Each channel can be divided by a factor, and the weights that read it multiplied by the same: SmoothQuant
// (Xiao and others, 2022). That costs nothing at run time after a layer norm. Or each token can be divided by
// its own peak, which takes one more pass over the tensor.
#pragma once

#include "lowering/calibration.h"

namespace assay {

// Adds `smoothing` or `row_floors`, and their ranges, where that clearly lowers a product's rounding error.
void TameOutliers(const BoundModel& model, const Calibration& calibration, Quantization& quantization);

}  // namespace assay
