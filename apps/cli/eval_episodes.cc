#include <algorithm>

#include "cli/eval.h"
#include "cli/run_episode.h"

namespace assay::cli {
namespace {

namespace fs = std::filesystem;

// Empty unless the folder has a CSV of actions.
std::optional<EpisodeRequest> EpisodeIn(const Policy& policy, const fs::path& folder) {
  EpisodeRequest request;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".csv" && request.actions.filename() != "actions.csv") request.actions = file;
    if (file.extension() == ".npz" && !policy.tensors().empty()) request.inputs.push_back(file);
  }
  if (!policy.cameras().empty()) request.inputs.push_back(folder);
  if (request.inputs.empty() && !request.actions.empty())
    Refuse("'{}' has actions, but no .npz file of observations: add one", folder.string());
  return request.actions.empty() ? std::nullopt : std::optional(request);
}

std::vector<EpisodeRequest> FindEpisodes(const Policy& policy, const fs::path& folder) {
  if (!fs::is_directory(folder))
    Refuse("'{}' is not a folder of episodes: name the folder that holds their frames and CSV files",
           folder.string());
  if (const std::optional<EpisodeRequest> only = EpisodeIn(policy, folder)) return {*only};
  std::vector<EpisodeRequest> episodes;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& inner = entry.path();
    if (const auto episode = fs::is_directory(inner) ? EpisodeIn(policy, inner) : std::nullopt)
      episodes.push_back(*episode);
  }
  if (episodes.empty())
    Refuse("'{}' holds no episode: a folder with its frames, and a CSV file of its actions", folder.string());
  std::ranges::sort(episodes, {}, &EpisodeRequest::actions);
  return episodes;
}

std::vector<NamedScore> Worst(std::vector<NamedScore> errors) {
  std::ranges::stable_sort(errors, std::greater(), &NamedScore::score);
  errors.resize(std::min<size_t>(errors.size(), 5));
  return errors;
}

}  // namespace

Evaluation EvaluateEpisodes(const Engine& engine, const fs::path& folder) {
  Policy policy(engine);
  const std::vector<EpisodeRequest> episodes = FindEpisodes(policy, folder);
  Evaluation evaluation = {
      {.settings = Format("{}; mean absolute error in raw units, with the recorded actions as history",
                          Counted(std::ssize(episodes), "episode"))}};
  EvalReport& report = evaluation.report;
  const std::vector<std::string>& labels = engine.info().labels;
  for (int joint = 0; joint < policy.action_size(); ++joint)
    evaluation.joints.push_back({joint < std::ssize(labels) ? labels[joint] : Format("joint{}", joint)});
  for (const EpisodeRequest& episode : episodes) {
    policy.Reset();
    ReplayEpisode(policy, episode, [&](const EpisodeStep& step) {
      if (step.recorded.empty() || step.error) return;
      NamedScore& sample = report.worst_samples.emplace_back(
          Format("{}, step {}", episode.actions.parent_path().string(), step.index));
      for (size_t joint = 0; joint < step.action.size(); ++joint) {
        const double error = std::abs(step.action[joint] - step.recorded[joint]);
        evaluation.joints[joint].score += error;
        sample.score += error / policy.action_size();
      }
      ++report.samples;
    });
  }
  if (report.samples == 0)
    Refuse("'{}' has no step with a recorded action: add a row to its CSV file for each step",
           folder.string());
  for (NamedScore& joint : evaluation.joints)
    report.metrics["error"] += (joint.score /= report.samples) / policy.action_size();
  report.worst_classes = Worst(evaluation.joints);
  report.worst_samples = Worst(report.worst_samples);
  return evaluation;
}

}  // namespace assay::cli
