#include "tasks/policy/runner.h"

#include "base/error.h"
#include "base/text.h"
#include "preprocess/bind_picture.h"

namespace assay {
namespace {

void Spread(std::vector<float>& numbers, int64_t count, std::string_view key, const TensorInfo& tensor) {
  if (numbers.size() == 1) numbers.assign(count, float{numbers[0]});
  if (numbers.empty() || std::ssize(numbers) == count) return;
  ThrowInvalid("'{}' has {} for '{}' {}, which needs 1 or {}", key, Counted(std::ssize(numbers), "number"),
               tensor.name, ToString(tensor.shape), count);
}

// [input] stands for the model's only one.
void NameSoleInput(Recipe& recipe, std::span<const TensorInfo> inputs) {
  PolicyRecipe& policy = recipe.policy;
  if (!policy.values.contains(kSoleTensor) && !policy.cameras.contains(kSoleTensor)) return;
  if (inputs.size() != 1)
    ThrowInvalid("the model takes {}, so write [inputs.NAME], not [input]", QuotedList(NamesOf(inputs)));
  const std::string& name = inputs[0].name;
  if (const auto value = policy.values.extract(kSoleTensor)) policy.values[name] = value.mapped();
  if (policy.cameras.erase(kSoleTensor) == 0) return;
  policy.cameras[name] = {name};
  recipe.inputs = {{name, recipe.inputs.begin()->second}};
}

void BindCameras(Recipe& recipe, std::span<const TensorInfo> inputs) {
  for (const auto& [camera, frames] : recipe.policy.cameras) {
    const TensorInfo& first = Named(inputs, frames.front(), "input");
    for (const std::string& frame : frames) {
      const TensorInfo& tensor = Named(inputs, frame, "input");
      BindPicture(recipe.inputs.at(frame), tensor, /*may_stack=*/true);
      if (tensor.shape == first.shape) continue;
      ThrowInvalid(
          "the frames of '{}' differ in shape: '{}' is {}, and '{}' is {}: list only one camera's inputs in "
          "its frames",
          camera, first.name, ToString(first.shape), tensor.name, ToString(tensor.shape));
    }
  }
}

// Returns the number of joints.
int64_t BindAction(Recipe& recipe, std::span<const TensorInfo> outputs) {
  PolicyRecipe& policy = recipe.policy;
  if (policy.action == kSoleTensor && outputs.size() != 1) {
    ThrowInvalid("the model gives {}: write an [outputs.NAME] table for the one that is the action",
                 QuotedList(NamesOf(outputs)));
  }
  const TensorInfo& action =
      policy.action == kSoleTensor ? outputs[0] : Named(outputs, policy.action, "output");
  if (action.shape.size() < 2 || action.shape.back() < 1) {
    ThrowInvalid(
        "output '{}' is {}, but an action is [batch, joints], or [batch, steps, joints]: name another output",
        action.name, ToString(action.shape));
  }
  const int64_t joints = action.shape.back();
  policy.action = action.name;
  Spread(policy.normalization.mean, joints, "mean", action);
  Spread(policy.normalization.std, joints, "std", action);
  Spread(policy.low, joints, "low", action);
  Spread(policy.high, joints, "high", action);
  for (size_t i = 0; i < std::min(policy.low.size(), policy.high.size()); ++i) {
    if (policy.low[i] > policy.high[i])
      ThrowInvalid("joint {} has low = {}, above its high = {}: swap them", i, policy.low[i], policy.high[i]);
  }
  if (!recipe.labels.empty() && std::ssize(recipe.labels) != joints) {
    ThrowFailedCheck("the recipe has {}, but output '{}' {} has {}: give one label for each joint",
                     Counted(std::ssize(recipe.labels), "label"), action.name, ToString(action.shape),
                     Counted(joints, "joint"));
  }
  return joints;
}

void BindValue(ValueRecipe& value, const TensorInfo& input, int64_t joints) {
  if (value.feed == Feed::kConstant) Spread(value.values, SampleSize(input), "value", input);
  if (value.feed == Feed::kTensor) {
    const int64_t last = input.shape.size() < 2 ? SampleSize(input) : input.shape.back();
    // One number stays one, so that the stored recipe stays short.
    if (value.normalization.mean.size() > 1) Spread(value.normalization.mean, last, "mean", input);
    if (value.normalization.std.size() > 1) Spread(value.normalization.std, last, "std", input);
  }
  if (value.feed != Feed::kHistory) return;
  if (input.shape.size() < 2 ||
      (input.shape.size() == 2 ? input.shape[1] % joints != 0 : input.shape.back() != joints)) {
    ThrowInvalid("input '{}' is {}, but a history of {} is [batch, steps, {}]: check its feed", input.name,
                 ToString(input.shape), Counted(joints, "joint"), joints);
  }
  Spread(value.values, joints, "rest", input);
}

}  // namespace

int64_t SampleSize(const TensorInfo& tensor) {
  Shape shape = tensor.shape;
  if (!shape.empty() && shape[0] == kOpen) shape[0] = 1;
  return ElementCount(shape);
}

Recipe BindPolicy(Recipe recipe, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs) {
  NameSoleInput(recipe, inputs);
  BindCameras(recipe, inputs);
  const int64_t joints = BindAction(recipe, outputs);
  for (const TensorInfo& input : inputs) {
    if (!recipe.inputs.contains(input.name)) recipe.policy.values.try_emplace(input.name);
  }
  for (auto& [name, value] : recipe.policy.values) BindValue(value, Named(inputs, name, "input"), joints);
  return recipe;
}

}  // namespace assay
