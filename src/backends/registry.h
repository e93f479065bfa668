// Finding back ends by name.
#pragma once

#include <string>
#include <vector>

#include "backends/backend.h"

namespace assay {

// Returns "cpu", then the modules beside libassay and in ASSAY_MODULE_PATH, then ONNX Runtime's three back
// ends. Modules are listed without being loaded.
std::vector<std::string> BackendNames();

// Throws kUnavailable, saying why, if it is not present. A back end lives as long as the process.
const Backend& FindBackend(const std::string& name);

// What the hailo module exports as AssayAuditHef. Returns false if its HailoRT is not one for the HEF's chip.
using HefAuditFunction = bool(const Graph& graph, const Precompiled& hef, std::vector<StreamFault>& faults);

// Program::Audit without a chip. Returns nullopt unless an installed HailoRT can read the HEF.
std::optional<std::vector<StreamFault>> AuditHef(const Graph& graph, const Precompiled& hef);

}  // namespace assay
