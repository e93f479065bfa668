// Our own compiler and kernels. A plan is made for each batch size when it is first run.
#pragma once

#include "backends/backend.h"

namespace assay {

const Backend& CpuBackend();

}  // namespace assay
