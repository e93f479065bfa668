#include "verify/rollouts.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"

namespace assay {
namespace {

bool HasLastAction(const Recipe& recipe) {
  return std::ranges::any_of(recipe.inputs, [](const auto& input) {
    return std::ranges::any_of(input.second.terms, &Term::is_last_action);
  });
}

bool IsEpisodeFile(const BoundModel& model, const PolicyInterface& policy, const NamedTensors& arrays) {
  const Recipe& recipe = model.recipe.value();
  std::vector<TensorInfo> needed = model.signature.inputs;
  std::erase_if(needed, [&](const TensorInfo& input) { return HasOwnValues(&recipe, input.name); });
  const auto has_steps = [&](const TensorInfo& tensor) {
    const auto found = arrays.find(tensor.name);
    return found != arrays.end() && !found->second.shape().empty() &&
           found->second.size() == found->second.shape()[0] * SampleSize(tensor);
  };
  if (!AreModelInputs(needed, arrays)) {
    // A mistake in the samples of a model that takes them as they are is best told in the model's terms.
    const bool prepares = std::ranges::any_of(recipe.inputs, [](const auto& input) {
      return input.second.feed == Feed::kState || input.second.feed == Feed::kNoise ||
             input.second.LongestHistory() > 1 || !input.second.terms.empty();
    });
    return prepares ||
           (model.signature.input_batch_axes.empty() && std::ranges::all_of(policy.tensors, has_steps));
  }
  // The inputs could be either, but these actions are no output of the model.
  const TensorInfo& output = *std::ranges::find(policy.model_outputs, policy.action, &TensorInfo::name);
  const auto is_recorded = [&](const std::string& name) {
    const bool is_output = std::ranges::count(policy.model_outputs, name, &TensorInfo::name) > 0 &&
                           (name != output.name || has_steps(output));
    return !is_output && !recipe.inputs.contains(name) && has_steps({name, {}, {std::ssize(policy.joints)}});
  };
  return std::ranges::all_of(policy.tensors, has_steps) &&
         (is_recorded(policy.action) || is_recorded("actions") || is_recorded("action"));
}

// So that the model sees every step.
Recipe WithoutChunks(Recipe recipe) {
  Chunking& chunking = recipe.outputs.begin()->second.chunking;
  chunking.in_background = false;
  if (!HasFeed(recipe, Feed::kState)) chunking.execute = 1;
  return recipe;
}

}  // namespace

Rollout::Rollout(const BoundModel& model, Recipe recipe, RunModel run)
    : model_(model),
      recipe_(std::move(recipe)),
      run_(std::move(run)),
      interface_(DescribePolicy(recipe_, model.signature.inputs, model.signature.outputs)),
      action_(interface_.joints.size()) {
  loop_.emplace(recipe_, interface_, static_cast<TensorBinding&>(*this), nullptr, PolicyOptions{});
}

std::span<float> Rollout::Values(const std::string& name) {
  const Graph& graph = model_.fixed;
  if (!graph.values[graph.Find(name)].HasFixedShape())
    ThrowUnsupported("the shape of output '{}' is not fixed: export the policy with a fixed one", name);
  return tensors_.try_emplace(name, DataType::kFloat32, graph.ShapeOf(graph.Find(name)))
      .first->second.values<float>();
}

void Rollout::Run() {
  NamedTensors inputs;
  for (const TensorInfo& input : model_.signature.inputs)
    inputs[input.name] = tensors_.at(input.name).As(input.type).Clone();
  for (const auto& [name, output] : run_(inputs)) {
    if (!tensors_.contains(name) || inputs.contains(name)) continue;
    const Tensor floats = output.As(DataType::kFloat32);
    Expect(floats.size() == tensors_.at(name).size(), "an output has its inferred shape");
    std::ranges::copy(floats.bytes(), tensors_.at(name).bytes().begin());
  }
}

std::span<const float> Rollout::Step(const Episode& episode, int64_t step, bool starts) {
  ControlLoop& loop = loop_.value();
  if (starts) loop.Reset();
  WithContext(Format("{}, step {}", episode.name.string(), step),
              [&] { loop.Step(RecordedStep(interface_, episode, step).observation(), action_); });
  return action_;
}

std::vector<Episode> ReadEpisodesAt(const BoundModel& model, const std::filesystem::path& path) {
  if (path.empty() || !HasState(model.recipe_or_null())) return {};
  const PolicyInterface policy =
      DescribePolicy(model.recipe.value(), model.signature.inputs, model.signature.outputs);
  if (policy.tensors.empty()) return {};
  std::vector<Episode> episodes;
  if (std::filesystem::is_directory(path)) {
    for (const EpisodeFiles& files : FindEpisodes(policy, path)) {
      const auto is_npz = [](const std::filesystem::path& file) { return ExtensionOf(file) == ".npz"; };
      if (std::ranges::none_of(files.inputs, is_npz)) return {};
      episodes.push_back(ReadEpisode(policy, files));
    }
  } else if (policy.cameras.empty() && KindOfFile(path) == FileKind::kNpz &&
             IsEpisodeFile(model, policy, ReadNpz(path))) {
    episodes.push_back(WithContext(path.string(), [&] { return ReadEpisode(policy, {{path}}); }));
  }
  return episodes;
}

EpisodeInputs::EpisodeInputs(const BoundModel& model, std::vector<Episode> episodes)
    : episodes_(std::move(episodes)),
      rollout_(model, WithoutChunks(model.recipe.value()), std::bind_front(&EpisodeInputs::Run, this)) {
  for (const Episode& episode : episodes_)
    ends_.push_back((ends_.empty() ? 0 : ends_.back()) + episode.steps);
  const Recipe& recipe = model.recipe.value();
  const bool needs_actions = HasLastAction(recipe) || HasFeed(recipe, Feed::kHistory);
  if (HasFeed(recipe, Feed::kState) ||
      (needs_actions &&
       !std::ranges::all_of(episodes_, [](const Episode& one) { return one.actions.has_value(); }))) {
    source_.emplace(model.graph, RuntimeOptions{});
    memory_ = steps();
    return;
  }
  for (const TensorInfo& input : model.signature.inputs) {
    const InputRecipe& value = recipe.inputs.at(input.name);
    memory_ =
        std::max<int64_t>(memory_, value.feed == Feed::kHistory ? SampleSize(input) / CountJoints(recipe)
                                                                : value.LongestHistory());
    for (const auto& [camera, frames] : recipe.cameras) {
      if (frames[0] == input.name)
        memory_ = std::max(memory_, FramesIn(value.picture, input.shape) * std::ssize(frames));
    }
  }
}

NamedTensors EpisodeInputs::Run(const NamedTensors& inputs) {
  latest_ = inputs;
  return source_ ? source_->Run(inputs) : NamedTensors();
}

std::string EpisodeInputs::NameOf(int64_t step) const {
  const auto index = std::ranges::upper_bound(ends_, step) - ends_.begin();
  const std::filesystem::path& name = episodes_[index].name;
  return Format("step {} of '{}'", step - ends_[index] + episodes_[index].steps,
                (ExtensionOf(name) == ".npz" ? name : name.parent_path()).filename().string());
}

NamedTensors EpisodeInputs::At(int64_t step) {
  const auto index = std::ranges::upper_bound(ends_, step) - ends_.begin();
  const Episode& episode = episodes_[index];
  const int64_t start = ends_[index] - episode.steps;
  const int64_t earliest = std::max(start, step + 1 - memory_);
  bool starts = next_ <= earliest || next_ > step;
  for (next_ = starts ? earliest : next_; next_ <= step; ++next_)
    rollout_.Step(episode, next_ - start, std::exchange(starts, false));
  return latest_;
}

}  // namespace assay
