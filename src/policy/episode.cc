#include "policy/episode.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/layout.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "datasets/action_table.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

void AddFrames(const PolicyInterface& policy, const fs::path& input, Episode& episode) {
  const std::vector<std::string>& cameras = policy.cameras;
  if (cameras.empty())
    ThrowInvalid("the policy takes no pictures, but '{}' is neither an .npz nor a .csv file: leave it out",
                 input.string());
  for (size_t i = 0; i < cameras.size(); ++i) {
    const fs::path own =
        cameras.size() == 1 && !fs::is_directory(input / cameras[i]) ? input : input / cameras[i];
    if (cameras.size() > 1 && !fs::is_directory(own))
      ThrowInvalid("the policy has several cameras, so '{}' must be a folder of frames", own.string());
    const std::vector<fs::path> frames = fs::is_directory(own) ? ListPictures(own) : std::vector{own};
    if (frames.empty()) ThrowInvalid("the folder '{}' holds no pictures: put the frames in it", own.string());
    const auto change = std::ranges::adjacent_find(frames, std::not_equal_to(), &fs::path::parent_path);
    if (change != frames.end()) {
      ThrowInvalid(
          "'{}' has frames in several subfolders, such as '{}' and '{}', which may be other cameras or "
          "episodes: name the folder of the camera '{}'",
          own.string(), change[0].parent_path().lexically_relative(own).string(),
          change[1].parent_path().lexically_relative(own).string(), cameras[i]);
    }
    episode.frames[i].insert(episode.frames[i].end(), frames.begin(), frames.end());
  }
}

Shape WithoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// Returns a tensor of steps with each step's axes as the input has them. Where either is flat, the values
// stay in their order.
Tensor InOrderOf(const TensorInfo& input, const Tensor& steps) {
  const Shape given = WithoutOnes({steps.shape().begin() + 1, steps.shape().end()});
  const Shape needed = WithoutOnes(input.shape);
  if (given == needed || given.size() < 2 || needed.size() < 2 || ElementCount(given) != ElementCount(needed))
    return steps;
  // Only a picture's few channels, moved between first and last, can be put back without a guess.
  constexpr int64_t kMostChannels = 4;
  if (given.size() == 3 &&
      std::ranges::count_if(given, [](int64_t length) { return length <= kMostChannels; }) == 1) {
    const Layout layout = Layout::Dense({steps.shape()[0], given[0], given[1], given[2]});
    const Layout moved =
        layout.Transposed(given[0] <= kMostChannels ? ChannelsLast(4) : Inverse(ChannelsLast(4)));
    if (given[1] > kMostChannels && Shape(moved.shape.begin() + 1, moved.shape.end()) == needed)
      return Materialize(steps, moved);
  }
  ThrowInvalid(
      "'{}' has the shape {} at each step, but the model takes {}: save it with its axes in that order",
      input.name, ToString(given), ToString(needed));
}

void CountSteps(const PolicyInterface& policy, Episode& episode) {
  std::string counted;
  const auto agree = [&](int64_t steps, const std::string& name) {
    if (steps == 0)
      ThrowInvalid("the policy needs '{}' at every step, and there is none: give it as an input", name);
    if (episode.steps > 0 && steps != episode.steps)
      ThrowInvalid("'{}' has {}, but '{}' has {}: give both as many", name, Counted(steps, "step"), counted,
                   episode.steps);
    episode.steps = steps;
    counted = name;
  };
  for (size_t i = 0; i < episode.frames.size(); ++i) agree(std::ssize(episode.frames[i]), policy.cameras[i]);
  for (const TensorInfo& input : policy.tensors) {
    if (!episode.tensors.contains(input.name))
      ThrowInvalid("the policy needs '{}' at every step: give an .npz file with a row for each", input.name);
  }
  for (auto& [name, tensor] : episode.tensors) {
    agree(tensor.shape().empty() ? 0 : tensor.shape()[0], name);
    tensor = tensor.As(DataType::kFloat32);
  }
  for (const TensorInfo& input : policy.tensors)
    episode.tensors[input.name] = InOrderOf(input, episode.tensors[input.name]);
  if (episode.steps == 0 && episode.actions) episode.steps = episode.actions->shape()[0];
}

// Returns nothing unless the folder has a CSV of actions.
std::optional<EpisodeFiles> EpisodeIn(const PolicyInterface& policy, const fs::path& folder) {
  EpisodeFiles files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& file = entry.path();
    if (ExtensionOf(file) == ".csv" && Lowercase(files.actions.filename().native()) != "actions.csv")
      files.actions = file;
    if (ExtensionOf(file) == ".npz" && !policy.tensors.empty()) files.inputs.push_back(file);
  }
  if (!policy.cameras.empty()) files.inputs.push_back(folder);
  if (files.inputs.empty() && !files.actions.empty())
    ThrowInvalid("'{}' has actions, but no .npz file of observations: add one", folder.string());
  return files.actions.empty() ? std::nullopt : std::optional(files);
}

// Leaves only the observations in `tensors`.
void TakeRecordedActions(const PolicyInterface& policy, Episode& episode) {
  const auto as_rows = [&](const Tensor& tensor) -> std::optional<Tensor> {
    const int64_t joints = std::ssize(policy.joints);
    if (tensor.shape().empty() || tensor.size() != tensor.shape()[0] * joints) return std::nullopt;
    return tensor.As(DataType::kFloat32).Reshaped({tensor.shape()[0], joints});
  };
  for (const TensorInfo& output : policy.model_outputs) {
    const auto recorded = episode.tensors.extract(output.name);
    if (recorded && output.name == policy.action) episode.answers = as_rows(recorded.mapped());
  }
  for (const char* name : {"actions", "action"}) {
    if (!episode.tensors.contains(name) || std::ranges::count(policy.tensors, name, &TensorInfo::name) > 0)
      continue;
    const Tensor recorded = episode.tensors.extract(name).mapped();
    episode.answers = as_rows(recorded);
    if (!episode.answers)
      ThrowInvalid("'{}' is {}, but recorded actions are [steps, {}]: save them so", name,
                   ToString(recorded.shape()), policy.joints.size());
  }
}

void TakeStep(Policy& policy, const Episode& episode, EpisodeStep& step) {
  const RecordedStep recorded(InterfaceOf(policy), episode, step.index);
  const Stopwatch stopwatch;
  const StepReport report = policy.Step(recorded.observation(), step.action);
  step.run_ms = stopwatch.milliseconds();
  step.clamped.assign(report.clamped.begin(), report.clamped.end());
  if (!episode.actions || step.index >= episode.actions->shape()[0]) return;
  const std::span<const float> row = ValuesOfStep(*episode.actions, step.index);
  step.recorded.assign(row.begin(), row.end());
  float largest = 0;
  for (size_t joint = 0; const float value : row)
    largest = std::max(largest, std::abs(value - step.action[joint++]));
  step.difference = largest;
}

}  // namespace

std::vector<EpisodeFiles> FindEpisodes(const PolicyInterface& policy, const fs::path& folder) {
  if (!fs::is_directory(folder))
    ThrowInvalid("'{}' is not a folder of episodes: name the folder that holds their frames and CSV files",
                 folder.string());
  if (const std::optional<EpisodeFiles> only = EpisodeIn(policy, folder)) return {*only};
  std::vector<EpisodeFiles> episodes;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& inner = entry.path();
    if (const auto episode = fs::is_directory(inner) ? EpisodeIn(policy, inner) : std::nullopt)
      episodes.push_back(*episode);
  }
  std::ranges::sort(episodes, {}, &EpisodeFiles::actions);
  return episodes;
}

Episode ReadEpisode(const PolicyInterface& policy, const EpisodeFiles& files) {
  Episode episode = {.frames = std::vector<std::vector<fs::path>>(policy.cameras.size())};
  fs::path actions = files.actions;
  for (const fs::path& input : files.inputs) {
    if (ExtensionOf(input) != ".npz" && ExtensionOf(input) != ".csv") {
      AddFrames(policy, input, episode);
      continue;
    }
    fs::path& place = ExtensionOf(input) == ".npz" ? episode.tensors_file : actions;
    if (!place.empty())
      ThrowInvalid("an episode has one {} file, but '{}' and '{}' were given: leave one out",
                   input.extension().string(), place.string(), input.string());
    place = input;
  }
  if (!episode.tensors_file.empty()) episode.tensors = ReadNpz(episode.tensors_file);
  TakeRecordedActions(policy, episode);
  if (!actions.empty()) episode.actions = ReadActionTable(actions, policy.joints);
  episode.name = actions.empty() ? episode.tensors_file : actions;
  CountSteps(policy, episode);
  // The last frame need not have been acted on.
  if (const int64_t rows = episode.actions ? episode.actions->shape()[0] : episode.steps;
      rows != episode.steps && rows + 1 != episode.steps) {
    ThrowInvalid("'{}' has {}, but the episode has {}: give an action for each step", episode.name.string(),
                 Counted(rows, "action"), Counted(episode.steps, "step"));
  }
  return episode;
}

std::span<const float> ValuesOfStep(const Tensor& tensor, int64_t row) {
  const size_t size = tensor.size() / tensor.shape()[0];
  return tensor.values<float>().subspan(row * size, size);
}

RecordedStep::RecordedStep(const PolicyInterface& policy, const Episode& episode, int64_t step) {
  for (const std::vector<fs::path>& frames : episode.frames) pictures_.push_back(ReadPicture(frames[step]));
  for (size_t i = 0; i < pictures_.size(); ++i) named_.push_back({policy.cameras[i], pictures_[i]});
  for (const auto& [name, tensor] : episode.tensors) tensors_.push_back({name, ValuesOfStep(tensor, step)});
  if (episode.actions && step > 0) executed_ = ValuesOfStep(*episode.actions, step - 1);
}

bool AreModelInputs(std::span<const TensorInfo> inputs, const NamedTensors& arrays) {
  return std::ranges::all_of(inputs, [&](const TensorInfo& input) {
    if (!arrays.contains(input.name)) return false;
    const Shape& shape = arrays.at(input.name).shape();
    return shape == input.shape || (shape.size() == input.shape.size() && shape.size() > 1 &&
                                    std::equal(shape.begin() + 1, shape.end(), input.shape.begin() + 1));
  });
}

bool HoldsRawInputs(const Policy& policy, const fs::path& npz) {
  const PolicyInterface& own = InterfaceOf(policy);
  const auto is_given_whole = [&](const TensorInfo& input) {
    const auto given = std::ranges::find(own.tensors, input.name, &TensorInfo::name);
    return given != own.tensors.end()
               ? SampleSize(*given) == SampleSize(input)
               : std::ranges::count(own.optional_tensors, input.name, &TensorInfo::name) > 0;
  };
  if (std::ranges::all_of(own.model_inputs, is_given_whole)) return false;
  return !own.cameras.empty() || AreModelInputs(own.model_inputs, ReadNpz(npz));
}

void ReplayEpisode(Policy& policy, const EpisodeFiles& files,
                   const std::function<void(const EpisodeStep&)>& report) {
  const Episode episode = ReadEpisode(InterfaceOf(policy), files);
  for (int64_t index = 0; index < episode.steps; ++index) {
    EpisodeStep step = {episode.frames.empty() ? files.inputs[0] : episode.frames[0][index], index,
                        std::vector<float>(policy.action_size())};
    try {
      TakeStep(policy, episode, step);
    } catch (const Error& error) {
      step.error = error.what();
    }
    report(step);
    if (step.error) ThrowInvalid("step {}: {}", index, *step.error);
  }
}

}  // namespace assay
