#include "tasks/recipe.h"

#include "preprocess/words.h"

namespace assay {

std::string_view NameOf(Task task) { return WordFor(task); }

const PictureRecipe* FindInput(const Recipe& recipe, const std::string& input_name) {
  auto found = recipe.inputs.find(input_name);
  if (found == recipe.inputs.end()) found = recipe.inputs.find(kSoleTensor);
  return found == recipe.inputs.end() ? nullptr : &found->second;
}

bool IsConstantInput(const Recipe& recipe, const std::string& input_name) {
  const auto found = recipe.policy.values.find(input_name);
  return found != recipe.policy.values.end() && found->second.feed == Feed::kConstant;
}

PictureAxes AxesOf(const PictureRecipe& input, size_t rank) {
  const int first = rank == 5 ? 2 : 1;
  if (input.layout == PictureLayout::kNchw)
    return {.channel = first, .height = first + 1, .width = first + 2};
  return {.channel = first + 2, .height = first, .width = first + 1};
}

int64_t FramesIn(const PictureRecipe& input, const Shape& shape) {
  return shape.size() == 5 ? shape[1] : shape[AxesOf(input).channel] / ChannelsOf(input);
}

int ChannelsOf(const PictureRecipe& input) { return input.color == Color::kGray ? 1 : 3; }

OutputRecipe DefaultOutput(Task task) {
  return {.values = task == Task::kDetect ? Values::kProbabilities : Values::kLogits};
}

Size InputSize(const Recipe& recipe) { return recipe.inputs.begin()->second.size.value_or(Size{}); }

}  // namespace assay
