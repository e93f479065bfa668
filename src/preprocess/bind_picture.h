// Fitting a picture recipe to a model's input.
#pragma once

#include "preprocess/picture_recipe.h"

namespace assay {

// Throws unless the recipe can fill the tensor, and sets the recipe's size to the tensor's. With `may_stack`,
// the tensor may hold several frames.
void BindPicture(PictureRecipe& input, const TensorInfo& tensor, bool may_stack);

}  // namespace assay
