// Where a user's `onnxruntime-gpu`, and the NVIDIA libraries that pip installs with it, may be.
#pragma once

#include <filesystem>
#include <vector>

namespace assay {

inline constexpr const char* kCudaProviderFile = "libonnxruntime_providers_cuda.so";
inline constexpr const char* kTensorRtProviderFile = "libonnxruntime_providers_tensorrt.so";

// Returns the libonnxruntime.so that ASSAY_ONNXRUNTIME_GPU names or, if that is unset, the first found with
// the CUDA provider beside it. Throws kUnavailable, saying what to install.
std::filesystem::path FindGpuRuntime();

// Returns folders that may hold NVIDIA's libraries and that the system's loader does not search, starting
// with the Python environment that holds `runtime`.
std::vector<std::filesystem::path> NvidiaLibraryFolders(const std::filesystem::path& runtime);

}  // namespace assay
