// The gate's checks. Each is in the file of its name, and is written so that NaN fails it.
#pragma once

#include "verify/trial.h"

namespace assay {

// The engine's outputs equal the model's, to the model's own rounding.
Finding CheckParity(Trial& trial);
// So do the decoded classes, boxes or masks: one tensor's large values can hide its small ones.
Finding CheckResults(Trial& trial);
// At every size of the profile, each row of a batch equals its solo run.
Finding CheckBatch(Trial& trial);
// The outputs look like what the recipe says they are.
Finding CheckRecipe(Trial& trial);

}  // namespace assay
