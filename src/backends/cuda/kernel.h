// Any one of our kernels, with its arguments.
#pragma once

#include <variant>

#include "backends/cuda/picture_kernels.h"
#include "backends/cuda/step_kernels.h"

namespace assay::cuda {

using Kernel = std::variant<MapKernel, ConvKernel, ProductKernel, PoolKernel, ResizeKernel, LineKernel,
                            PrepareKernel, AnchorKernel, MaskKernel>;

}  // namespace assay::cuda
