#include "tasks/recipe.h"

#include <algorithm>

#include "base/error.h"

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

const std::string& SolePictureName(const Recipe& recipe) {
  const auto found = std::ranges::find_if(
      recipe.inputs, [](const auto& input) { return input.second.feed == Feed::kPicture; });
  Expect(found != recipe.inputs.end(), "the recipe has a picture");
  return found->first;
}

bool HasFeed(const Recipe& recipe, Feed feed) {
  return std::ranges::any_of(recipe.inputs, [&](const auto& input) { return input.second.feed == feed; });
}

std::vector<float> OwnValues(const Recipe* recipe, const std::string& name) {
  if (recipe == nullptr || !recipe->inputs.contains(name)) return {};
  const InputRecipe& input = recipe->inputs.at(name);
  if (input.feed == Feed::kConstant) return input.values;
  if (input.feed == Feed::kPictureMask) return {1};
  if (input.feed != Feed::kPictureSize) return {};
  const Size size = InputSize(*recipe);
  return {static_cast<float>(size.width), static_cast<float>(size.height)};
}

}  // namespace assay
