// The parts of Stream that NVIDIA's libraries do. Handles and streams must outlive the calls that they
// return.
#pragma once

#include "backends/cuda/device.h"
#include "backends/cuda/nvidia/status.h"

namespace assay::cuda {

std::optional<LibraryCall> PlanWithCudnn(cudnnHandle_t handle, cudaStream_t stream,
                                         const ConvProblem& problem, Tuning& tuning);

std::optional<LibraryCall> PlanWithCublas(cublasLtHandle_t handle, cudaStream_t stream,
                                          const ProductProblem& problem, const Tuning& tuning);

}  // namespace assay::cuda
