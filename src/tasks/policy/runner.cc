// The policy task: its one named output is an action, and src/policy runs it in a control loop.
//
// Binding gives every input a feed: the caller gives any that the recipe leaves out. The action's lists, and
// a history's resting action, get a number for each joint.
#include <ranges>
#include <utility>

#include "preprocess/picture_recipe.h"
#include "tasks/keys.h"
#include "tasks/policy/bind_inputs.h"
#include "tasks/tensor/tensor.h"

namespace assay {
namespace {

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

void CheckChunking(const Recipe& recipe, const Chunking& chunking, const TensorInfo& action) {
  if (std::count(action.shape.begin() + 1, action.shape.end(), kOpen) > 0) return;
  const int64_t rows = SampleSize(action) / action.shape.back();
  if (chunking.skip + chunking.execute > rows || (chunking.ensemble && chunking.skip + 1 == rows)) {
    ThrowInvalid(
        "output '{}' {} predicts {}, too few for skip = {} and {}: lower those, or name another output",
        action.name, ToString(action.shape), Counted(rows, "step"), chunking.skip,
        chunking.ensemble ? "an ensemble" : Format("execute = {}", chunking.execute));
  }
  // The weights of an ensemble are exp(-ensemble * age).
  if (chunking.ensemble && std::abs(*chunking.ensemble) * static_cast<double>(rows) > 600)
    ThrowInvalid("ensemble = {} gives weights too far apart over {}: ACT uses 0.01", *chunking.ensemble,
                 Counted(rows, "step"));
  if (chunking.in_background) BackgroundLead(recipe, rows);
}

void BindAction(Recipe& recipe, std::span<const TensorInfo> outputs) {
  std::vector<std::string> candidates = NamesOf(outputs);
  std::erase_if(candidates, [&](const std::string& name) { return IsStateOutput(recipe, name); });
  if ((recipe.outputs.empty() || recipe.outputs.contains(kSoleTensor)) && candidates.size() != 1) {
    ThrowInvalid("the model gives {}: write an [outputs.NAME] table for the one that is the action",
                 QuotedList(NamesOf(outputs)));
  }
  const TensorInfo action = BindOutputs(recipe, outputs, 1, {}, candidates)[0];
  if (action.shape.empty() || action.shape.back() < 1) {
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
  CheckChunking(recipe, output.chunking, action);
}

void BindJointOrder(Recipe& recipe) {
  auto& settings = std::any_cast<PolicySettings&>(recipe.settings);
  for (const std::string& word : std::exchange(settings.joint_words, {})) {
    const auto found = std::ranges::find(recipe.labels, word);
    if (found == recipe.labels.end())
      ThrowInvalid("joint_order names '{}'{}, but the labels, which name the model's joints, are {}", word,
                   Suggestion(word, recipe.labels), QuotedList(recipe.labels));
    settings.joint_order.push_back(static_cast<int>(found - recipe.labels.begin()));
  }
  if (settings.joint_order.empty() ||
      std::ranges::is_permutation(settings.joint_order, std::views::iota(0, CountJoints(recipe))))
    return;
  ThrowInvalid("joint_order must list each of the model's {} once, but it has {}, or repeats one",
               Counted(CountJoints(recipe), "joint"), settings.joint_order.size());
}

Chunking ReadChunking(const Setting& table) {
  constexpr int kMostRows = 1 << 20;
  Chunking chunking;
  if (const Setting skip = table["skip"]) chunking.skip = skip.Whole(0, kMostRows);
  if (const Setting execute = table["execute"]) chunking.execute = execute.Whole(1, kMostRows);
  if (const Setting ensemble = table["ensemble"]) chunking.ensemble = ensemble.Number();
  if (const Setting background = table["background"]) chunking.in_background = background.Flag();
  if (const Setting lead = table["lead"]) chunking.lead = lead.Whole(1, chunking.execute);
  if (chunking.ensemble && chunking.execute > 1)
    table["ensemble"].Refuse("'ensemble' runs the model at every step, so it excludes 'execute': remove one");
  return chunking;
}

std::string ChunkingLines(const Chunking& chunking) {
  std::string text;
  if (chunking.skip > 0) text += Format("skip = {}\n", chunking.skip);
  if (chunking.execute > 1) text += Format("execute = {}\n", chunking.execute);
  if (chunking.ensemble) text += Format("ensemble = {}\n", *chunking.ensemble);
  if (chunking.in_background) text += "background = true\n";
  if (chunking.lead > 0) text += Format("lead = {}\n", chunking.lead);
  return text;
}

class PolicyRunner final : public TensorRunner {
  TaskTraits traits() const override { return {.has_state = true}; }
  RecipeKeys keys() const override {
    return {.top = {"joint_order", "seed"},
            .input = {"feed", "frames"},
            .output = {"mean", "std", "low", "high", "skip", "execute", "ensemble", "background", "lead"},
            .feeds = {Feed::kTensor, Feed::kHistory, Feed::kConstant, Feed::kState, Feed::kNoise}};
  }

  std::any ReadSettings(const Setting& top) const override {
    constexpr int kMost = std::numeric_limits<int>::max();
    PolicySettings settings = {.seed = top["seed"] ? top["seed"].Whole(0, kMost) : 0};
    const std::vector<Setting> joints =
        top["joint_order"] ? top["joint_order"].Items() : std::vector<Setting>();
    for (const Setting& joint : joints)
      joints[0].node().is_string() ? settings.joint_words.push_back(joint.Text())
                                   : settings.joint_order.push_back(joint.Whole(0, kMost));
    return settings;
  }

  std::string FormatSettings(const Recipe& recipe) const override {
    const auto& [words, order, seed] = PolicyOf(recipe);
    std::vector<std::string> joints;
    std::ranges::transform(words, std::back_inserter(joints), QuotedForToml);
    for (const int joint : order) joints.push_back(std::to_string(joint));
    return (joints.empty() ? "" : Format("joint_order = [{}]\n", Join(joints, ", "))) +
           (seed == 0 ? "" : Format("seed = {}\n", seed));
  }

  OutputRecipe ReadOutput(const Setting& table, const Recipe& recipe) const override {
    if (!recipe.outputs.empty())
      table.Refuse("a policy has one output for its action, so it takes one [outputs.NAME] table");
    OutputRecipe action = {.normalization = ReadNormalization(table, /*is_output=*/true)};
    if (const Setting low = table["low"]) action.low = low.Numbers();
    if (const Setting high = table["high"]) action.high = high.Numbers();
    action.chunking = ReadChunking(table);
    return action;
  }

  std::string FormatOutput(const OutputRecipe& output) const override {
    return NormalizationLines(output.normalization) + NumberLine("low", output.low) +
           NumberLine("high", output.high) + ChunkingLines(output.chunking);
  }

  void Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
            std::span<const TensorInfo> outputs) const override {
    NameSoleInput(recipe, inputs);
    BindCameras(recipe, inputs);
    BindStates(recipe, inputs, outputs);
    BindAction(recipe, outputs);
    BindJointOrder(recipe);
    BindValues(recipe, inputs);
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): list.cc declares it.
TaskParts PolicyTask() { return {std::make_shared<PolicyRunner>(), nullptr}; }

}  // namespace assay
