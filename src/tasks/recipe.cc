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

int64_t SampleSize(const TensorInfo& tensor) {
  Shape shape = tensor.shape;
  if (!shape.empty() && shape[0] == kOpen) shape[0] = 1;
  return ElementCount(shape);
}

int BackgroundLead(const Recipe& bound, int64_t rows) {
  const Chunking& chunking = bound.outputs.begin()->second.chunking;
  if (chunking.ensemble || HasFeed(bound, Feed::kState))
    ThrowInvalid("a policy with {} cannot compute in the background: turn that off",
                 std::string_view(chunking.ensemble ? "an ensemble" : "a state"));
  // The rows for the steps that pass while the model runs are lost.
  const int64_t spare = rows - chunking.skip - chunking.execute;
  if (spare < std::max(chunking.lead, 1)) {
    ThrowInvalid(
        "a background chunk loses a row for each step that it starts ahead, but of the model's {} rows, skip "
        "= {} and execute = {} leave {}: lower 'execute' or 'lead'",
        rows, chunking.skip, chunking.execute, spare);
  }
  return chunking.lead > 0 ? chunking.lead : static_cast<int>(std::min<int64_t>(spare, chunking.execute));
}

bool IsStateOutput(const Recipe& recipe, const std::string& output) {
  return std::ranges::any_of(recipe.inputs, [&](const auto& input) {
    return input.second.feed == Feed::kState && input.second.from == output;
  });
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
