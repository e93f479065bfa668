// The ways of preparing a picture that get mistaken for one another.
#pragma once

#include <string>
#include <vector>

#include "preprocess/picture_recipe.h"

namespace assay {

struct RecipeVariant {
  std::string settings;  // What differs, as a recipe would say it: color = "bgr".
  PictureRecipe input;
};

// Each differs from `input` in one thing: colour order, filter, scaling or fit.
std::vector<RecipeVariant> SingleVariants(const PictureRecipe& input);

}  // namespace assay
