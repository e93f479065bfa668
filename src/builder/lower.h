// The lowering stage of a build: choosing the lowering that the options ask for.
#pragma once

#include "builder/bind.h"
#include "builder/options.h"
#include "lowering/lowering.h"

namespace assay {

// A failure to bind is passed on as the lowering's own. `stored` is null unless the model comes from an
// engine file, which keeps its precision, except that an FP32 engine can be tried in FP16.
Lowering Lower(const BindResult& bound, const Manifest* stored, const BuildOptions& options, Purpose purpose);

}  // namespace assay
