// Where a user's `onnxruntime-gpu`, and the NVIDIA libraries that pip installs with it, may be.
#pragma once

#include <filesystem>
#include <vector>

namespace assay {

inline constexpr const char* kCudaProviderFile = "libonnxruntime_providers_cuda.so";
inline constexpr const char* kTensorRtProviderFile = "libonnxruntime_providers_tensorrt.so";

// The libonnxruntime.so that ASSAY_ONNXRUNTIME_GPU names or, without that, the first that has the CUDA
// provider beside it. Throws kUnavailable, saying what to install.
std::filesystem::path FindGpuRuntime();

// The folders with NVIDIA's libraries that the system's loader does not search: first those of the
// environment that holds `runtime`.
std::vector<std::filesystem::path> NvidiaLibraryFolders(const std::filesystem::path& runtime);

}  // namespace assay
