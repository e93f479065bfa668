// ONNX Runtime with its optimisations on: the back end for whatever our own kernels do not run.
#pragma once

#include "backends/backend.h"

namespace assay {

const Backend& OnnxRuntimeBackend();

// Runs each node just as the graph has it.
std::unique_ptr<Program> CompileUnoptimized(const Graph& graph, int threads);

}  // namespace assay
