// FP16 as a GPU rounds it, on any machine. It exists for the gate, and no engine runs on it.
//
// Every marked node's operands and result are rounded, which is a little harsher than fused kernels are.
#pragma once

#include "backends/backend.h"

namespace assay {

inline constexpr const char* kHalfSimulator = "simulated FP16";

const Backend& HalfSimulator();

}  // namespace assay
