// BindRecipe: names and the input here; each task checks its own outputs.
#include <algorithm>
#include <cmath>

#include "base/element_type.h"
#include "base/error.h"
#include "base/text.h"
#include "tasks/classify.h"
#include "tasks/heads.h"
#include "tasks/prepare.h"
#include "tasks/recipe.h"
#include "tasks/segment.h"
#include "tasks/words.h"

namespace assay {
namespace {

const TensorInfo& Named(std::span<const TensorInfo> tensors, const std::string& name, std::string_view kind) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  if (found != tensors.end()) return *found;
  const std::vector<std::string> names = NamesOf(tensors);
  ThrowInvalid("the recipe names the {} '{}'{}, but the model has {}", kind, name, Suggestion(name, names),
               QuotedList(names));
}

void CheckChannels(const InputRecipe& input, const TensorInfo& tensor) {
  const Shape& shape = tensor.shape;
  if (shape.size() != 4) {
    ThrowInvalid("input '{}' is {}, but a picture has 4 axes; build without a recipe, and run tensors",
                 tensor.name, ToString(shape));
  }
  const int64_t channels = shape[AxesOf(input).channel];
  if (channels == ChannelsOf(input)) return;
  const InputRecipe other = {.layout = input.layout == PictureLayout::kNchw ? PictureLayout::kNhwc
                                                                            : PictureLayout::kNchw};
  const int64_t other_channels = shape[AxesOf(other).channel];
  std::string advice = "a recipe can prepare only 1 or 3";
  if (other_channels == 1 || other_channels == 3)
    advice = Format(R"(set layout = "{}")", WordFor(other.layout));
  if (channels == 1 || channels == 3)
    advice = channels == 1 ? R"(set color = "gray")" : R"(set color = "rgb" or "bgr")";
  ThrowInvalid("input '{}' is {}: as {} it has {}, but {} needs {}; {}", tensor.name, ToString(shape),
               WordFor(input.layout), Counted(channels, "channel"), WordFor(input.color), ChannelsOf(input),
               advice);
}

// Pixels scaled to 0..1 would reach a uint8 input as a black picture.
void CheckLevelsSurvive(const InputRecipe& input, const TensorInfo& tensor) {
  if (IsFloat(tensor.type)) return;
  std::vector<float> levels;
  for (int channel = 0; channel < ChannelsOf(input); ++channel) {
    for (int level = 0; level < 256; ++level) levels.push_back(Normalize(level, input, channel));
  }
  const Tensor stored = Tensor::From({std::ssize(levels)}, levels).As(tensor.type).As(DataType::kFloat32);
  if (std::ranges::equal(stored.values<float>(), levels)) return;
  ThrowInvalid(
      "input '{}' holds {}, but the recipe makes values from {:.4g} to {:.4g} that it cannot hold; for raw "
      "pixels, set divide_by = 1, mean = 0 and std = 1",
      tensor.name, NameOf(tensor.type), std::ranges::min(levels), std::ranges::max(levels));
}

void BindSize(InputRecipe& input, const TensorInfo& tensor) {
  const PictureAxes axes = AxesOf(input);
  const Size size = {.height = static_cast<int>(tensor.shape[axes.height]),
                     .width = static_cast<int>(tensor.shape[axes.width])};
  const int side = std::min(size.height, size.width);
  if (side < 1)
    ThrowInvalid("input '{}' is {}, but its height and width must be fixed; give a size", tensor.name,
                 ToString(tensor.shape));
  if (input.resize_to > 0) {
    // At another size than the recipe's own, the crop keeps the same share of the picture.
    if (input.size) {
      const double growth = static_cast<double>(side) / std::min(input.size->height, input.size->width);
      input.resize_to = std::max(1, static_cast<int>(std::lround(input.resize_to * growth)));
    }
    if (input.resize_to < side) {
      ThrowInvalid("resize_to = {} is smaller than the {}x{} crop that input '{}' takes", input.resize_to,
                   size.height, size.width, tensor.name);
    }
  }
  input.size = size;
}

void BindInput(Recipe& recipe, std::span<const TensorInfo> inputs) {
  for (const auto& [name, input] : recipe.inputs) {
    if (name != kSoleTensor) Named(inputs, name, "input");
  }
  if (inputs.size() != 1) {
    ThrowInvalid(
        "a recipe feeds one picture to a model's only input, but this model takes {}; build without a "
        "recipe, and run tensors",
        QuotedList(NamesOf(inputs)));
  }
  const TensorInfo& tensor = inputs.front();
  const InputRecipe* found = FindInput(recipe, tensor.name);
  InputRecipe input = found != nullptr ? *found : InputRecipe();
  CheckChannels(input, tensor);
  CheckLevelsSurvive(input, tensor);
  BindSize(input, tensor);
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
      break;
  }
  return recipe;
}

}  // namespace assay
