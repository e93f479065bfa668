// The options of a build, whatever the model.
#pragma once

#include "assay/build.h"

namespace assay {

// Throws on those that are wrong, or that do not go together.
void ValidateOptions(const BuildOptions& options);

// For INT8, or for an NPU.
bool NeedsCalibration(const BuildOptions& options);

}  // namespace assay
