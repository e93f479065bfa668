// CUDA graphs.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>

namespace assay::cuda {

// Making or destroying a library's handle waits for the whole GPU, which spoils any recording in progress.
std::mutex& RecordingMutex();

// As Stream::Record. The stream must outlive the result.
std::function<void()> RecordGraph(cudaStream_t stream, const std::function<void()>& work);

}  // namespace assay::cuda
