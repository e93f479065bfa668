// What the recipe check can learn from the graph's first operators, a recorded transform, and labelled
// samples.
#pragma once

#include <span>

#include "tasks/recipe.h"
#include "verify/check_context.h"
#include "verify/export_record.h"
#include "verify/finding.h"

namespace assay {

// What is wrong between the recipe's scaling for this input, the graph's own, and the samples' range.
std::optional<std::string> FindScalingFault(const CheckContext& context, const std::string& input,
                                            const PictureRecipe& recipe);

// The height and width of a transform's result, if it is one frame with the recipe's channels.
std::optional<Size> SizeOfFrame(const Tensor& prepared, const PictureRecipe& recipe);

// Each example must have such a size.
Finding MatchTransform(std::span<const TransformExample> examples, const std::string& input,
                       const PictureRecipe& recipe);

// Tries the other colour order and the usual scalings. Returns nothing unless the samples are a labelled data
// set.
std::optional<Finding> TryOtherRecipes(const CheckContext& context);

}  // namespace assay
