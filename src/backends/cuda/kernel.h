// Any one of our kernels, with its arguments.
#pragma once

#include <variant>

#include "backends/cuda/group_kernel.h"
#include "backends/cuda/index_kernels.h"
#include "backends/cuda/picture_kernels.h"
#include "backends/cuda/step_kernels.h"
#include "backends/cuda/tensor_core_kernel.h"
#include "backends/cuda/trial_kernels.h"

namespace assay::cuda {

using Kernel =
    std::variant<MapKernel, ConvKernel, MatmulKernel, PoolKernel, ResizeKernel, LineKernel,
                 TensorCoreConvKernel, NoiseKernel, ConvCheckKernel, GroupKernel, PrepareKernel, AnchorKernel,
                 MaskKernel, TernaryKernel, GatherKernel, TopKKernel, CumSumKernel, GridSampleKernel>;

}  // namespace assay::cuda
