// The calls into cuDNN and cuBLASLt that implement Libraries. Handles and streams must outlive what they
// return.
#pragma once

#include <cublasLt.h>
#include <cudnn.h>

#include "backends/cuda/libraries.h"
#include "backends/cuda/nvidia/gpu.h"
#include "base/error.h"

namespace assay::cuda {

inline void Check(cudnnStatus_t status, std::string_view doing) {
  if (status != CUDNN_STATUS_SUCCESS)
    ThrowUnavailable("cuDNN failed while {}: {}", doing, std::string_view(cudnnGetErrorString(status)));
}

inline void Check(cublasStatus_t status, std::string_view doing) {
  if (status != CUBLAS_STATUS_SUCCESS)
    ThrowUnavailable("cuBLASLt failed while {}: {}", doing,
                     std::string_view(cublasLtGetStatusString(status)));
}

std::vector<ConvEngine> ListCudnnEngines(cudnnHandle_t handle, const ConvProblem& problem);
LibraryCall LoadCudnnPlan(cudnnHandle_t handle, const ConvProblem& problem, const std::string& serialized);

std::optional<LibraryCall> PlanWithCublas(cublasLtHandle_t handle, cudaStream_t stream,
                                          const MatmulProblem& problem, int64_t most_workspace);

}  // namespace assay::cuda
