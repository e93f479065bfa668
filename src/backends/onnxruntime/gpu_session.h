// Opening an ONNX Runtime session on its CUDA or TensorRT provider.
#pragma once

#include <filesystem>

#include "backends/backend.h"
#include "backends/onnxruntime/gpu_library.h"
#include "backends/onnxruntime/runtime.h"

namespace assay {

struct GpuSessionOptions {
  GpuProvider provider = GpuProvider::kCuda;
  bool may_use_cpu = false;
  // The rest is for TensorRT.
  bool has_fp16 = false;
  bool has_int8 = false;
  int64_t workspace = 0;
  std::filesystem::path plan_folder;  // Where the provider caches the plans that it builds.
  // The shapes of the inputs with a dynamic batch, each list as "NAME:1x3x8x8,NAME:1x4".
  std::string least_shapes;
  std::string common_shapes;
  std::string greatest_shapes;
};

// Loads the provider's library, and throws kUnavailable if that fails.
void RequireProvider(const OrtLibrary& ort, GpuProvider provider);

// Returns nullopt if a node would run on the CPU and `may_use_cpu` is off. Other failures throw kUnsupported.
std::optional<Runtime> OpenOnGpu(const OrtLibrary& ort, const ModelFiles& model,
                                 const GpuSessionOptions& options);

}  // namespace assay
