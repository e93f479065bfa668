// Between FP16 and FP32, with the processor's own instructions where it has them.
#pragma once

#include "assay/tensor.h"

namespace assay {

Tensor HalfToFloat(const Tensor& halves);
// Rounds to the nearest, and ties to even. What is too large becomes infinite.
Tensor FloatToHalf(const Tensor& floats);

}  // namespace assay
