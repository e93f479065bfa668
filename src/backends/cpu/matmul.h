// Products of two computed matrices, as in attention. Each task packs its own panel of the right side.
#pragma once

#include "backends/cpu/routine.h"

namespace assay {

Routine MakeMatMul(const Step& step, const Machine& machine);

}  // namespace assay
