#include "cli/run.h"

#include <algorithm>

#include "assay/lerobot.h"
#include "assay/policy.h"
#include "cli/destinations.h"
#include "cli/json.h"

namespace assay::cli {
namespace {

namespace fs = std::filesystem;

void PrintStep(const EpisodeStep& step) {
  std::string line = Format("{:>5}  {} ", step.index, step.input.filename().string());
  for (int joint = 0; const float value : step.action)
    line += Format(" {:7.3f}{}", value, std::ranges::count(step.clamped, joint++) > 0 ? '*' : ' ');
  PrintLine(step.difference ? Format("{} off by {:.3g}", line, *step.difference) : line);
}

// Replays each episode of a LeRobot data set from a reset. Returns the episode of each step.
Tensor ReplayDataSet(Policy& policy, const EpisodeRequest& request,
                     const std::function<void(const EpisodeStep&)>& report) {
  if (request.inputs.size() > 1 || !request.actions.empty())
    Refuse("a LeRobot data set holds its own frames and actions: give it as the only input");
  std::vector<int64_t> episodes;
  const auto replay = [&](const LeRobotEpisode& episode) {
    policy.Reset();
    ReplayEpisode(policy, episode.files, [&](EpisodeStep step) {
      step.input = episode.name;
      episodes.push_back(episode.index);
      report(step);
    });
  };
  ForEachLeRobotEpisode(policy, request.inputs[0], replay, request.python);
  return Tensor::From({std::ssize(episodes)}, episodes);
}

}  // namespace

bool IsEpisode(const Engine& engine, const EpisodeRequest& request) {
  if (request.inputs.size() != 1 || LowerExtension(request.inputs[0]) != ".npz" || !request.actions.empty() ||
      LowerExtension(request.output) == ".csv")
    return true;
  if (!HoldsRawInputs(Policy(engine), request.inputs[0])) return true;
  PrintWarning(
      "these are the model's raw inputs and outputs, with no normalisation or limits; -o FILE.csv replays an "
      "episode");
  return false;
}

ExitStatus RunEpisode(const Engine& engine, const EpisodeRequest& request) {
  if (!request.output.empty() && LowerExtension(request.output) != ".csv" &&
      LowerExtension(request.output) != ".npz") {
    Refuse("an episode's actions go to a .csv or an .npz file, not to '{}'", request.output.string());
  }
  const auto is_output = [&](const fs::path& read) {
    return !read.empty() && !request.output.empty() && RealPath(read) == RealPath(request.output);
  };
  if (is_output(request.actions) || std::ranges::any_of(request.inputs, is_output))
    Refuse("-o would replace the input '{}': give another name", request.output.string());
  Policy policy(engine);
  std::vector<float> actions;
  int64_t steps = 0;
  int64_t clamped = 0;
  const auto report = [&](const EpisodeStep& step) {
    if (request.json) PrintJson(step);
    if (!request.json && !step.error) PrintStep(step);
    actions.insert(actions.end(), step.action.begin(), step.action.end());
    clamped += step.clamped.empty() ? 0 : 1;
    ++steps;
  };
  NamedTensors arrays;
  if (std::ranges::any_of(request.inputs, IsLeRobotDataSet)) {
    arrays["episode_index"] = ReplayDataSet(policy, request, report);
  } else {
    ReplayEpisode(policy, {request.inputs, request.actions}, report);
  }

  const Tensor table = Tensor::From({steps, policy.action_size()}, actions);
  arrays["actions"] = table;
  if (LowerExtension(request.output) == ".csv") WriteActions(request.output, policy, table);
  if (LowerExtension(request.output) == ".npz") WriteNpz(request.output, arrays);
  if (clamped > 0)
    PrintWarning(Format("in {} of {}, a joint was clamped to its limit", clamped, Counted(steps, "step")));
  return kFine;
}

}  // namespace assay::cli
