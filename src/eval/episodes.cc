#include "eval/episodes.h"

#include <algorithm>
#include <cmath>

#include "assay/policy.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "datasets/action_table.h"
#include "tasks/scoring.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// Returns nothing unless the folder has a CSV of actions.
std::optional<EpisodeFiles> EpisodeIn(const Policy& policy, const fs::path& folder) {
  EpisodeFiles files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& file = entry.path();
    if (ExtensionOf(file) == ".csv" && Lowercase(files.actions.filename().native()) != "actions.csv")
      files.actions = file;
    if (ExtensionOf(file) == ".npz" && !policy.tensors().empty()) files.inputs.push_back(file);
  }
  if (!policy.cameras().empty()) files.inputs.push_back(folder);
  if (files.inputs.empty() && !files.actions.empty())
    ThrowInvalid("'{}' has actions, but no .npz file of observations: add one", folder.string());
  return files.actions.empty() ? std::nullopt : std::optional(files);
}

std::vector<EpisodeFiles> FindEpisodes(const Policy& policy, const fs::path& folder) {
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
  if (episodes.empty())
    ThrowInvalid("'{}' holds no episode: a folder with its frames, and a CSV file of its actions",
                 folder.string());
  std::ranges::sort(episodes, {}, &EpisodeFiles::actions);
  return episodes;
}

}  // namespace

EvalReport EvaluateEpisodes(const Engine& engine, const fs::path& folder) {
  Policy policy(engine);
  const std::vector<EpisodeFiles> episodes = FindEpisodes(policy, folder);
  EvalReport report = {
      .settings = Format("{}; mean absolute error in raw units, with the recorded actions as history",
                         Counted(std::ssize(episodes), "episode"))};
  for (const std::string& joint : JointNames(engine.info().labels, policy.action_size()))
    report.joints.push_back({joint});
  for (const EpisodeFiles& episode : episodes) {
    policy.Reset();
    ReplayEpisode(policy, episode, [&](const EpisodeStep& step) {
      if (step.recorded.empty() || step.error) return;
      NamedScore& sample = report.worst_samples.emplace_back(
          Format("{}, step {}", episode.actions.parent_path().string(), step.index));
      for (size_t joint = 0; joint < step.action.size(); ++joint) {
        const double error = std::abs(step.action[joint] - step.recorded[joint]);
        report.joints[joint].score += error;
        sample.score += error / policy.action_size();
      }
      ++report.samples;
    });
  }
  if (report.samples == 0)
    ThrowInvalid("'{}' has no step with a recorded action: add a row to its CSV file for each step",
                 folder.string());
  for (NamedScore& joint : report.joints)
    report.metrics["error"] += (joint.score /= report.samples) / policy.action_size();
  report.worst_classes = Worst(report.joints, /*is_error=*/true);
  report.worst_samples = Worst(report.worst_samples, /*is_error=*/true);
  return report;
}

}  // namespace assay
