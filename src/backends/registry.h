// Finding back ends by name.
#pragma once

#include <string>
#include <vector>

#include "backends/backend.h"

namespace assay {

// Ours first, then the modules beside libassay and in the folders of ASSAY_MODULE_PATH, then ONNX
// Runtime. Modules are listed without being loaded.
std::vector<std::string> BackendNames();

// Throws kUnavailable, saying why, if it is not present. A back end lives as long as the process.
const Backend& FindBackend(const std::string& name);

}  // namespace assay
