#include "tasks/recipe.h"

namespace assay {

const PictureRecipe* FindPictureInput(const Recipe* recipe, const std::string& name) {
  if (recipe == nullptr) return nullptr;
  auto found = recipe->inputs.find(name);
  if (found == recipe->inputs.end()) found = recipe->inputs.find(kSoleTensor);
  return found != recipe->inputs.end() && found->second.feed == Feed::kPicture ? &found->second.picture
                                                                               : nullptr;
}

std::map<std::string, PictureRecipe> PictureInputs(const Recipe& recipe) {
  std::map<std::string, PictureRecipe> pictures;
  for (const auto& [name, input] : recipe.inputs) {
    if (input.feed == Feed::kPicture) pictures[name] = input.picture;
  }
  return pictures;
}

bool IsConstantInput(const Recipe* recipe, const std::string& name) {
  return recipe != nullptr && recipe->inputs.contains(name) &&
         recipe->inputs.at(name).feed == Feed::kConstant;
}

}  // namespace assay
