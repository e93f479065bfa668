// The policy task: its one named output is an action, and src/policy runs it in a control loop.
//
// Binding gives every input a feed: the caller gives any that the recipe leaves out. The action's lists, and
// a history's resting action, get a number for each joint.
#include "preprocess/picture_recipe.h"
#include "tasks/keys.h"
#include "tasks/tensor/tensor.h"

namespace assay {
namespace {

int64_t SampleSize(const TensorInfo& tensor) {
  Shape shape = tensor.shape;
  if (!shape.empty() && shape[0] == kOpen) shape[0] = 1;
  return ElementCount(shape);
}

// Repeats a single number `count` times.
void Spread(std::vector<float>& numbers, int64_t count, std::string_view key, const TensorInfo& tensor) {
  if (numbers.size() == 1) numbers.assign(count, float{numbers[0]});
  if (numbers.empty() || std::ssize(numbers) == count) return;
  ThrowInvalid("'{}' has {} for '{}' {}, which needs 1 or {}", key, Counted(std::ssize(numbers), "number"),
               tensor.name, ToString(tensor.shape), count);
}

// [input] stands for the model's only one.
void NameSoleInput(Recipe& recipe, std::span<const TensorInfo> inputs) {
  if (!recipe.inputs.contains(kSoleTensor) && !recipe.cameras.contains(kSoleTensor)) return;
  if (inputs.size() != 1)
    ThrowInvalid("the model takes {}, so write [inputs.NAME], not [input]", QuotedList(NamesOf(inputs)));
  const std::string& name = inputs[0].name;
  recipe.inputs = {{name, recipe.inputs.begin()->second}};
  if (recipe.cameras.erase(kSoleTensor) > 0) recipe.cameras[name] = {name};
}

void BindCameras(Recipe& recipe, std::span<const TensorInfo> inputs) {
  for (const auto& [camera, frames] : recipe.cameras) {
    if (!recipe.inputs.contains(camera) && std::ranges::count(inputs, camera, &TensorInfo::name) > 0)
      ThrowInvalid("the camera '{}' has the name of an input that is not among its frames: rename it",
                   camera);
    const TensorInfo& first = Named(inputs, frames.front(), "input");
    for (const std::string& frame : frames) {
      const TensorInfo& tensor = Named(inputs, frame, "input");
      BindPicture(recipe.inputs.at(frame).picture, tensor, /*may_stack=*/true);
      if (tensor.shape == first.shape) continue;
      ThrowInvalid(
          "the frames of '{}' differ in shape: '{}' is {}, and '{}' is {}: list only one camera's inputs in "
          "its frames",
          camera, first.name, ToString(first.shape), tensor.name, ToString(tensor.shape));
    }
  }
}

const OutputRecipe& BindAction(Recipe& recipe, std::span<const TensorInfo> outputs) {
  if ((recipe.outputs.empty() || recipe.outputs.contains(kSoleTensor)) && outputs.size() != 1) {
    ThrowInvalid("the model gives {}: write an [outputs.NAME] table for the one that is the action",
                 QuotedList(NamesOf(outputs)));
  }
  const TensorInfo action = BindOutputs(recipe, outputs)[0];
  if (action.shape.size() < 2 || action.shape.back() < 1) {
    ThrowInvalid(
        "output '{}' is {}, but an action is [batch, joints], or [batch, steps, joints]: name another output",
        action.name, ToString(action.shape));
  }
  const int64_t joints = action.shape.back();
  OutputRecipe& output = recipe.outputs.at(action.name);
  Spread(output.normalization.mean, joints, "mean", action);
  Spread(output.normalization.std, joints, "std", action);
  Spread(output.low, joints, "low", action);
  Spread(output.high, joints, "high", action);
  for (size_t i = 0; i < std::min(output.low.size(), output.high.size()); ++i) {
    if (output.low[i] > output.high[i])
      ThrowInvalid("joint {} has low = {}, above its high = {}: swap them", i, output.low[i], output.high[i]);
  }
  if (!recipe.labels.empty() && std::ssize(recipe.labels) != joints) {
    ThrowFailedCheck("the recipe has {}, but output '{}' {} has {}: give one label for each joint",
                     Counted(std::ssize(recipe.labels), "label"), action.name, ToString(action.shape),
                     Counted(joints, "joint"));
  }
  return output;
}

void BindValue(InputRecipe& value, const TensorInfo& input, const Normalization& of_action) {
  if (value.feed == Feed::kConstant) Spread(value.values, SampleSize(input), "value", input);
  if (value.feed == Feed::kTensor) {
    const int64_t last = input.shape.size() < 2 ? SampleSize(input) : input.shape.back();
    // One number stays one, so that the stored recipe stays short.
    if (value.normalization.mean.size() > 1) Spread(value.normalization.mean, last, "mean", input);
    if (value.normalization.std.size() > 1) Spread(value.normalization.std, last, "std", input);
  }
  if (value.feed != Feed::kHistory) return;
  value.normalization = of_action;
  const int64_t joints = std::ssize(of_action.mean);
  if (input.shape.size() < 2 ||
      (input.shape.size() == 2 ? input.shape[1] % joints != 0 : input.shape.back() != joints)) {
    ThrowInvalid("input '{}' is {}, but a history of {} is [batch, steps, {}]: check its feed", input.name,
                 ToString(input.shape), Counted(joints, "joint"), joints);
  }
  Spread(value.values, joints, "rest", input);
}

class PolicyRunner final : public TensorRunner {
  TaskTraits traits() const override { return {.has_state = true}; }
  RecipeKeys keys() const override {
    return {.input = {"feed", "frames"},
            .output = {"mean", "std", "low", "high"},
            .feeds = {Feed::kTensor, Feed::kHistory, Feed::kConstant}};
  }

  OutputRecipe ReadOutput(const Setting& table, const Recipe& recipe) const override {
    if (!recipe.outputs.empty())
      table.Refuse("a policy has one output for its action, so it takes one [outputs.NAME] table");
    OutputRecipe action = {.normalization = ReadNormalization(table, /*is_output=*/true)};
    if (const Setting low = table["low"]) action.low = low.Numbers();
    if (const Setting high = table["high"]) action.high = high.Numbers();
    return action;
  }

  std::string FormatOutput(const OutputRecipe& output) const override {
    return NormalizationLines(output.normalization) + NumberLine("low", output.low) +
           NumberLine("high", output.high);
  }

  void Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
            std::span<const TensorInfo> outputs) const override {
    NameSoleInput(recipe, inputs);
    BindCameras(recipe, inputs);
    const OutputRecipe& action = BindAction(recipe, outputs);
    for (const TensorInfo& input : inputs) recipe.inputs.try_emplace(input.name, InputRecipe{Feed::kTensor});
    for (auto& [name, input] : recipe.inputs)
      BindValue(input, Named(inputs, name, "input"), action.normalization);
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): list.cc declares it.
TaskParts PolicyTask() { return {std::make_shared<PolicyRunner>(), nullptr}; }

}  // namespace assay
