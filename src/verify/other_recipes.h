// With labels, a wrong recipe shows: another one scores better.
#pragma once

#include "verify/check_context.h"

namespace assay {

// Tries the other colour order and the usual scalings. Returns nothing unless the samples are a labelled data
// set.
std::optional<Finding> TryOtherRecipes(const CheckContext& context);

}  // namespace assay
