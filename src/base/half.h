// Between FP16 and FP32, with the processor's own instructions where it has them.
#pragma once

#include "assay/tensor.h"

namespace assay {

Tensor HalfToFloat(const Tensor& halves);
// Rounds to nearest, ties to even. Values beyond FP16's range become infinite.
Tensor FloatToHalf(const Tensor& floats);

}  // namespace assay
