// Whether a recipe prepares pictures as the training code did, and if not, which settings would.
#pragma once

#include <span>

#include "tasks/recipe.h"
#include "verify/export_record.h"
#include "verify/finding.h"

namespace assay {

// The height and width of a transform's result, if it is one frame with the recipe's channels.
std::optional<Size> SizeOfFrame(const Tensor& prepared, const PictureRecipe& recipe);

// Each example must have such a size.
Finding MatchTransform(std::span<const TransformExample> examples, const std::string& input,
                       const PictureRecipe& recipe);

}  // namespace assay
