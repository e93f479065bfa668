// ONNX Runtime with its optimisations on: the back end for whatever our own kernels do not run.
#pragma once

#include "backends/backend.h"

namespace assay {

const Backend& OnnxRuntimeBackend();

}  // namespace assay
