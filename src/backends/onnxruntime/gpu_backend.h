// The back ends `onnxruntime-cuda` and `onnxruntime-tensorrt`. Neither has run on a GPU yet.
#pragma once

#include "backends/backend.h"

namespace assay {

// Both throw kUnavailable, naming what is missing.
const Backend& OnnxRuntimeCudaBackend();
const Backend& OnnxRuntimeTensorRtBackend();

}  // namespace assay
