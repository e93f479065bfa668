// The keys of a recipe that say how a picture is prepared.
#pragma once

#include <string>
#include <vector>

#include "preprocess/picture_recipe.h"
#include "tasks/setting.h"

namespace assay {

std::vector<std::string> PictureKeys();
PictureRecipe ReadPictureRecipe(const Setting& table);
// Returns the TOML lines that ReadPictureRecipe reads back.
std::string PictureLines(const PictureRecipe& input);

}  // namespace assay
