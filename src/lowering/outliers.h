// Some activations have outliers tens of times larger than the rest, which one scale for the whole tensor
// would round away. They lie in a few channels or, in a transformer, in a few tokens.
//
// Each channel can be divided by a factor, and the weights that read it multiplied by the same: SmoothQuant
// (Xiao and others, 2022). That costs nothing at run time after a layer norm, or after a convolution and a
// ReLU, where it is known as equalisation (Nagel and others, 2019). Or each token can be divided by its own
// peak, which takes one more pass over the tensor.
#pragma once

#include "lowering/calibration.h"

namespace assay {

// Adds whichever of these clearly lowers a layer's rounding error, with the new ranges.
void TameOutliers(const BoundModel& model, const Calibration& calibration, Quantization& quantization);

}  // namespace assay
