#include "tasks/recipe.h"

#include "tasks/words.h"

namespace assay {

std::string_view NameOf(Task task) { return WordFor(task); }

const InputRecipe* FindInput(const Recipe& recipe, const std::string& input_name) {
  auto found = recipe.inputs.find(input_name);
  if (found == recipe.inputs.end()) found = recipe.inputs.find(kSoleTensor);
  return found == recipe.inputs.end() ? nullptr : &found->second;
}

PictureAxes AxesOf(const InputRecipe& input) {
  if (input.layout == PictureLayout::kNchw) return {.channel = 1, .height = 2, .width = 3};
  return {.channel = 3, .height = 1, .width = 2};
}

int ChannelsOf(const InputRecipe& input) { return input.color == Color::kGray ? 1 : 3; }

OutputRecipe DefaultOutput(Task task) {
  return {.values = task == Task::kDetect ? Values::kProbabilities : Values::kLogits};
}

}  // namespace assay
