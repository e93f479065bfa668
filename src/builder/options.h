// The options of a build, whatever the model.
#pragma once

#include "assay/build.h"
#include "verify/finding.h"

namespace assay {

enum class Purpose : uint8_t {
  kBuild,   // The engine will be kept, so it is tuned, and INT8 keeps its budget.
  kVerify,  // INT8 asks whether the model would survive 8 bits throughout.
};

// Throws for options that are wrong, or that do not go together.
void ValidateOptions(const BuildOptions& options, Purpose purpose);

// Returns `size` and `sizes`, without repeats.
std::vector<Size> SizesOf(const BuildOptions& options);

// Throws for the options that an engine of several sizes cannot honour.
void RequireSeveralSizesFit(const BuildOptions& options);

// True for INT8, and for an NPU.
bool NeedsCalibration(const BuildOptions& options);

// Returns a function that can always be called.
Progress ProgressOf(const BuildOptions& options);

}  // namespace assay
