// Finding and loading a user's `onnxruntime-gpu` beside our own CPU build, with all that its providers need.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "backends/onnxruntime/library.h"

namespace assay {

inline constexpr const char* kCudaProviderFile = "libonnxruntime_providers_cuda.so";
inline constexpr const char* kTensorRtProviderFile = "libonnxruntime_providers_tensorrt.so";

// Returns the libonnxruntime.so that ASSAY_ONNXRUNTIME_GPU names or, if that is unset, the first found with
// the CUDA provider beside it. Throws kUnavailable, saying what to install.
std::filesystem::path FindGpuRuntime();

// Returns folders that may hold NVIDIA's libraries and that the system's loader does not search, starting
// with the Python environment that holds `runtime`.
std::vector<std::filesystem::path> NvidiaLibraryFolders(const std::filesystem::path& runtime);

enum class GpuProvider : uint8_t { kCuda, kTensorRt };

struct GpuLibrary {
  const OrtLibrary& ort;
  std::string device;  // "NVIDIA H100 (sm_90)"
};

// Throws kUnavailable, naming everything that is missing: the library, its provider, NVIDIA's libraries, the
// driver or a GPU. Nothing is ever unloaded.
GpuLibrary LoadGpuLibrary(GpuProvider provider);

}  // namespace assay
