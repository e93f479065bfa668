// Launching our kernels. launch.cu is the only file that nvcc compiles.
#pragma once

#include <cuda_runtime_api.h>

#include "backends/cuda/kernel.h"

namespace assay::cuda {

cudaError_t LaunchOnGpu(const Kernel& kernel, uint32_t count, cudaStream_t stream);

}  // namespace assay::cuda
