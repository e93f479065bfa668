// Turning NVIDIA's statuses into errors. Nothing in this folder has run on a GPU yet.
#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <memory>

#include "base/error.h"

namespace assay::cuda {

inline void Check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // Or the next call would report it again.
  ThrowUnavailable("CUDA failed while {}: {}", doing, std::string_view(cudaGetErrorString(status)));
}

inline void Check(cudnnStatus_t status, std::string_view doing) {
  if (status != CUDNN_STATUS_SUCCESS)
    ThrowUnavailable("cuDNN failed while {}: {}", doing, std::string_view(cudnnGetErrorString(status)));
}

inline void Check(cublasStatus_t status, std::string_view doing) {
  if (status != CUBLAS_STATUS_SUCCESS)
    ThrowUnavailable("cuBLASLt failed while {}: {}", doing,
                     std::string_view(cublasLtGetStatusString(status)));
}

// Owns one of their handles. A failure to destroy it has nobody left to tell.
template <typename Handle, typename Destroy>
auto Owned(Handle handle, Destroy destroy) {
  return std::shared_ptr<std::remove_pointer_t<Handle>>(
      handle, [destroy](Handle one) { static_cast<void>(destroy(one)); });
}

inline std::shared_ptr<void> AllocateOnGpu(size_t bytes) {
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes + 1);
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());
    size_t free = 0;
    size_t total = 0;
    Check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    ThrowUnavailable(
        "the GPU has too little memory: {} MB more are needed, and {} of its {} MB are free. Try a smaller "
        "batch, size or --workspace",
        bytes >> 20, free >> 20, total >> 20);
  }
  Check(status, "allocating memory");
  return Owned(data, cudaFree);
}

}  // namespace assay::cuda
