// The keys of a recipe's inputs that are no pictures.
#pragma once

#include "tasks/recipe.h"
#include "tasks/setting.h"

namespace assay {

InputRecipe ReadValueInput(const std::string& name, const Setting& table, Feed feed);
// Returns the TOML lines that ReadValueInput reads back, without the feed.
std::string ValueLines(const InputRecipe& input);

}  // namespace assay
