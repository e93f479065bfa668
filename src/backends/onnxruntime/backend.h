// ONNX Runtime with its optimisations on: the back end for whatever our own kernels do not run, and the back
// ends `onnxruntime-cuda` and `onnxruntime-tensorrt`, neither of which has run on a GPU yet.
#pragma once

#include "backends/backend.h"
#include "backends/onnxruntime/runtime.h"

namespace assay {

const Backend& OnnxRuntimeBackend();

// `cache` is what Program::Cache returns.
std::unique_ptr<Program> ProgramOf(Runtime runtime, std::string cache = {});

// Compiles with ONNX Runtime's graph optimisations off.
std::unique_ptr<Program> CompileUnoptimized(const Graph& graph, int threads);

// Both throw kUnavailable, naming what is missing.
const Backend& OnnxRuntimeCudaBackend();
const Backend& OnnxRuntimeTensorRtBackend();

}  // namespace assay
