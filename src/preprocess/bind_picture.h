// The parts of binding that every task shares.
#pragma once

#include "tasks/recipe.h"

namespace assay {

// Throws, suggesting the nearest name, if the model has no such tensor. `kind` is "input" or "output".
const TensorInfo& Named(std::span<const TensorInfo> tensors, const std::string& name, std::string_view kind);

// Checks that the recipe can fill the tensor, and gives it the tensor's size.
void BindPicture(PictureRecipe& input, const TensorInfo& tensor, bool may_stack);

}  // namespace assay
