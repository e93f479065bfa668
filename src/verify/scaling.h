// Whether pixels are scaled once: not twice, not never, and in the right unit.
#pragma once

#include "verify/check_context.h"

namespace assay {

// What is wrong between the recipe's scaling for this input, the graph's own, and the samples' range.
std::optional<std::string> FindScalingFault(const CheckContext& context, const std::string& input,
                                            const PictureRecipe& recipe);

}  // namespace assay
