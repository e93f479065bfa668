// Putting a model before the gate, on the fastest back end that passes it.
#pragma once

#include "assay/build.h"
#include "builder/bind.h"

namespace assay {

enum class Purpose : uint8_t {
  kBuild,   // The engine will be kept, so it is tuned, and INT8 keeps its budget.
  kVerify,  // INT8 asks whether the model would survive 8 bits throughout.
};

// The model's manifest, with a back end, a verdict and examples. If no back end passes, that of the
// fastest. An engine keeps its stages. Lowers the model, and writes the report and the plan, if the options
// ask for that.
Manifest Judge(Prepared& prepared, const BuildOptions& options, Purpose purpose);

}  // namespace assay
