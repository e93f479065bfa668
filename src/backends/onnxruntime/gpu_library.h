// Loading a user's `onnxruntime-gpu` beside our own CPU build, with all that its providers need.
#pragma once

#include <cstdint>
#include <string>

#include "backends/onnxruntime/library.h"

namespace assay {

enum class GpuProvider : uint8_t { kCuda, kTensorRt };

struct GpuLibrary {
  const OrtLibrary& ort;
  std::string device;  // "NVIDIA H100 (sm_90)"
};

// Throws kUnavailable, naming everything that is missing: the library, its provider, NVIDIA's libraries, the
// driver or a GPU. Nothing is ever unloaded.
GpuLibrary LoadGpuLibrary(GpuProvider provider);

}  // namespace assay
