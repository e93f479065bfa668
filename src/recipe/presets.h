// Recipes that have a name.
#pragma once

#include <map>
#include <string>

#include "tasks/recipe.h"

namespace assay {

// Unbound, by the name that `--recipe` takes.
std::map<std::string, Recipe> Presets();

}  // namespace assay
