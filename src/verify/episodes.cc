#include "verify/episodes.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "datasets/action_table.h"
#include "policy/interface.h"
#include "preprocess/prepare.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr const char* kActionTableName = "actions.csv";

using FramesByCamera = std::map<std::string, std::vector<fs::path>>;

std::map<fs::path, FramesByCamera> GroupByEpisode(const Recipe& policy, const std::vector<fs::path>& frames) {
  std::map<fs::path, FramesByCamera> episodes;
  for (const fs::path& frame : frames) {
    const fs::path folder = frame.parent_path();
    if (policy.cameras.size() == 1) {
      episodes[folder][policy.cameras.begin()->first].push_back(frame);
    } else if (policy.cameras.contains(folder.filename())) {
      episodes[folder.parent_path()][folder.filename()].push_back(frame);
    } else {
      ThrowInvalid("the policy has several cameras, and '{}' is in no folder of a camera's name",
                   frame.string());
    }
  }
  return episodes;
}

int64_t CountFrames(const Recipe& policy, const fs::path& episode, const FramesByCamera& frames) {
  const auto& [first_camera, first] = *frames.begin();
  for (const auto& [camera, inputs] : policy.cameras) {
    const int64_t count = frames.contains(camera) ? std::ssize(frames.at(camera)) : 0;
    if (count == std::ssize(first)) continue;
    ThrowInvalid("'{}' has {} of '{}', but {} of '{}'", episode.string(), Counted(std::ssize(first), "frame"),
                 first_camera, count, camera);
  }
  return std::ssize(first);
}

// `place` is the input's tensor. Before an episode's first action, the history is at rest.
void FillHistory(const Recipe& recipe, const InputRecipe& history, const Tensor& actions, int64_t step,
                 std::span<float> place) {
  const std::vector<float>& rest = history.values;
  const int64_t joints = std::ssize(rest);
  const int64_t oldest = step - (std::ssize(place) / joints);
  for (int64_t i = 0; i < std::ssize(place); ++i) {
    const int64_t row = oldest + (i / joints);
    const size_t joint = ModelJoint(recipe, i % joints);
    const float raw = row < 0 ? rest[joint] : actions.values<float>()[(row * joints) + (i % joints)];
    place[i - (i % joints) + joint] = history.normalization.Apply(raw, joint);
  }
}

}  // namespace

fs::path FindActionTable(const fs::path& folder) {
  // Where the folder is a link, the last two differ.
  for (const fs::path& place : {folder, (folder / "..").lexically_normal(), folder / ".."}) {
    const fs::path table = place / kActionTableName;
    if (std::error_code ignored; fs::is_regular_file(table, ignored)) return table;
  }
  return {};
}

Episodes::Episodes(const BoundModel& model, const std::vector<fs::path>& frames) : model_(model) {
  const Recipe& recipe = model.recipe.value();
  const std::vector<std::string> joints =
      DescribePolicy(recipe, model.signature.inputs, model.signature.outputs).joints;
  for (auto& [folder, own] : GroupByEpisode(recipe, frames)) {
    const int64_t count = CountFrames(recipe, folder, own);
    const fs::path table = FindActionTable(folder);
    if (table.empty()) ThrowInvalid("there is no {} in '{}' or beside it", kActionTableName, folder.string());
    if (std::ranges::count(episodes_, table, &Episode::table) > 0) {
      ThrowInvalid("'{}' is beside several folders of frames, so it is not clear whose actions it holds",
                   table.string());
    }
    Tensor actions = ReadActionTable(table, joints);
    // The last frame need not have been acted on.
    if (const int64_t rows = actions.shape()[0]; rows != count && rows + 1 != count) {
      ThrowInvalid("'{}' has {}, but '{}' has {}", table.string(), Counted(rows, "action"), folder.string(),
                   Counted(count, "frame"));
    }
    for (int64_t index = 0; index < count; ++index) steps_.push_back({episodes_.size(), index});
    episodes_.push_back({std::move(own), table, std::move(actions)});
  }
}

const fs::path& Episodes::FrameAt(int64_t step) const {
  return episodes_[steps_[step].episode].frames.begin()->second[steps_[step].index];
}

NamedTensors Episodes::InputsAt(int64_t step) const {
  const Recipe& recipe = model_.recipe.value();
  const Graph& graph = model_.fixed;
  const Episode& episode = episodes_[steps_[step].episode];
  const auto describe = [&](const std::string& name) { return graph.Describe({graph.Find(name)})[0]; };
  NamedTensors inputs;
  for (const auto& [camera, names] : recipe.cameras) {
    const int64_t stacked = FramesIn(recipe.inputs.at(names[0]).picture, describe(names[0]).shape);
    int64_t next = steps_[step].index + 1 - (stacked * std::ssize(names));
    for (const std::string& name : names) {
      std::vector<Picture> pictures(stacked);
      // An episode's first frame fills the whole window.
      for (Picture& picture : pictures)
        picture = ReadPicture(episode.frames.at(camera)[std::max<int64_t>(next++, 0)]);
      inputs[name] = PrepareInput(describe(name), recipe.inputs.at(name).picture,
                                  std::vector<PictureView>(pictures.begin(), pictures.end()));
    }
  }
  for (const auto& [name, value] : recipe.inputs) {
    if (value.feed != Feed::kHistory) continue;
    const TensorInfo input = describe(name);
    Tensor history(DataType::kFloat32, input.shape);
    FillHistory(recipe, value, episode.actions, steps_[step].index, history.values<float>());
    inputs[name] = history.As(input.type);
  }
  return inputs;
}

std::string Episodes::Describe() const {
  const std::string first = Format("the history comes from '{}'", episodes_[0].table.string());
  return episodes_.size() == 1 ? first : Format("{} and {} more", first, episodes_.size() - 1);
}

}  // namespace assay
