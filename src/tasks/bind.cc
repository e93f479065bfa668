#include "tasks/keys.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "preprocess/picture_recipe.h"
#include "tasks/picture_inputs.h"
#include "tasks/task.h"

namespace assay {

Recipe BindRecipe(Recipe recipe, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs) {
  RunnerOf(recipe.task).Bind(recipe, inputs, outputs);
  return recipe;
}

void TaskRunner::Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
                      std::span<const TensorInfo> outputs) const {
  BindSolePicture(recipe, inputs);
  CheckShapes(recipe, BindOutputs(recipe, outputs));
}

const TensorInfo& Named(std::span<const TensorInfo> tensors, const std::string& name, std::string_view kind) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  if (found != tensors.end()) return *found;
  const std::vector<std::string> names = NamesOf(tensors);
  ThrowInvalid("the recipe names the {} '{}'{}, but the model has {}: use one of those", kind, name,
               Suggestion(name, names), QuotedList(names));
}

void BindSolePicture(Recipe& recipe, std::span<const TensorInfo> inputs) {
  std::vector<TensorInfo> pictures(inputs.begin(), inputs.end());
  for (const auto& [name, input] : recipe.inputs) {
    if (name == kSoleTensor && input.feed == Feed::kPicture) continue;
    if (name == kSoleTensor) ThrowInvalid("[input] is for the picture: put that feed under [inputs.NAME]");
    const TensorInfo& tensor = Named(inputs, name, "input");
    if (input.feed == Feed::kPicture) continue;
    CheckPictureFeed(input.feed, tensor);
    std::erase(pictures, tensor);
  }
  if (pictures.size() != 1) {
    ThrowInvalid(
        "a recipe feeds one picture to a model's only input, but this model takes {}; {}set task = "
        "\"policy\", "
        "or build without a recipe and run tensors",
        QuotedList(NamesOf(inputs)),
        RunnerOf(recipe.task).keys().feeds.empty()
            ? ""
            : R"(give the other feed = "picture_size" or "picture_mask" under [inputs.NAME], )");
  }
  const TensorInfo& tensor = pictures.front();
  const PictureRecipe* found = FindPictureInput(&recipe, tensor.name);
  InputRecipe input = {.picture = found != nullptr ? *found : PictureRecipe()};
  BindPicture(input.picture, tensor, /*may_stack=*/false);
  recipe.inputs.erase(kSoleTensor);
  recipe.inputs[tensor.name] = input;
}

std::vector<TensorInfo> BindOutputs(Recipe& recipe, std::span<const TensorInfo> outputs, size_t count,
                                    OutputRecipe usual, std::optional<std::vector<std::string>> candidates) {
  if (const auto sole = recipe.outputs.extract(kSoleTensor)) usual = sole.mapped();
  if (!candidates) candidates = NamesOf(outputs);
  if (recipe.outputs.size() < count && candidates->size() == count) {
    for (const std::string& name : *candidates) recipe.outputs.try_emplace(name, usual);
  }
  std::vector<TensorInfo> named;
  for (const auto& [name, output] : recipe.outputs) named.push_back(Named(outputs, name, "output"));
  if (named.size() == count) return named;
  ThrowInvalid(
      R"(this recipe decodes {}, but names {}, and the model has {}; write an [outputs.NAME] table for each one to decode, or set task = "tensor")",
      Counted(static_cast<int64_t>(count), "output"), recipe.outputs.size(), QuotedList(NamesOf(outputs)));
}

}  // namespace assay
