// BindRecipe: names and the input here; each task checks its own outputs.
#include "base/error.h"
#include "base/text.h"
#include "preprocess/bind_picture.h"
#include "tasks/classify/runner.h"
#include "tasks/detect/heads.h"
#include "tasks/policy/runner.h"
#include "tasks/recipe.h"
#include "tasks/segment/masks.h"

namespace assay {
namespace {

void BindInput(Recipe& recipe, std::span<const TensorInfo> inputs) {
  for (const auto& [name, input] : recipe.inputs) {
    if (name != kSoleTensor) Named(inputs, name, "input");
  }
  if (inputs.size() != 1) {
    ThrowInvalid(
        "a recipe feeds one picture to a model's only input, but this model takes {}; set task = \"policy\", "
        "or build without a recipe and run tensors",
        QuotedList(NamesOf(inputs)));
  }
  const TensorInfo& tensor = inputs.front();
  const PictureRecipe* found = FindInput(recipe, tensor.name);
  PictureRecipe input = found != nullptr ? *found : PictureRecipe();
  BindPicture(input, tensor, /*may_stack=*/false);
  recipe.inputs = {{tensor.name, input}};
}

// Gives the recipe an entry, under the model's own name, for each output that the task decodes.
void NameOutputs(Recipe& recipe, std::span<const TensorInfo> outputs) {
  OutputRecipe unnamed = DefaultOutput(recipe.task);
  if (const auto sole = recipe.outputs.extract(kSoleTensor)) unnamed = sole.mapped();
  for (const auto& [name, output] : recipe.outputs) Named(outputs, name, "output");
  if (recipe.task == Task::kTensor) return;

  const bool detects = recipe.task == Task::kDetect;
  const size_t wanted = detects && recipe.head == Head::kCorners ? 2 : 1;
  // Older YOLOv5 exports also expose the raw grids, with 5 axes, that their first output is made from.
  std::vector<std::string> names;
  for (const TensorInfo& output : outputs) {
    if (!detects || outputs.size() == 1 || output.shape.size() != 5) names.push_back(output.name);
  }
  if (recipe.outputs.size() < wanted && names.size() == wanted) {
    for (const std::string& name : names) recipe.outputs.try_emplace(name, unnamed);
  }
  if (recipe.outputs.size() != wanted) {
    ThrowInvalid(
        R"(this recipe decodes {}, but names {}, and the model has {}; write an [outputs.NAME] table for each one to decode, or set task = "tensor")",
        Counted(static_cast<int64_t>(wanted), "output"), recipe.outputs.size(), QuotedList(NamesOf(outputs)));
  }
}

}  // namespace

Recipe BindRecipe(Recipe recipe, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs) {
  if (recipe.task == Task::kPolicy) return BindPolicy(std::move(recipe), inputs, outputs);
  BindInput(recipe, inputs);
  NameOutputs(recipe, outputs);

  std::vector<TensorInfo> decoded;
  for (const auto& [name, output] : recipe.outputs) decoded.push_back(Named(outputs, name, "output"));
  switch (recipe.task) {
    case Task::kClassify:
      CheckClassifierShape(recipe, decoded.front());
      break;
    case Task::kDetect:
      BindHead(recipe, decoded);
      break;
    case Task::kSegment:
      CheckSegmenterShape(recipe, decoded.front());
      break;
    case Task::kTensor:
    case Task::kPolicy:
      break;
  }
  return recipe;
}

}  // namespace assay
