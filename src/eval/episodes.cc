#include "eval/episodes.h"

#include <algorithm>
#include <cmath>

#include "assay/policy.h"
#include "base/error.h"
#include "base/text.h"
#include "policy/episode.h"
#include "tasks/scoring.h"

namespace assay {

EvalReport EvaluateEpisodes(const Engine& engine, const std::filesystem::path& folder,
                            const EvalOptions& options) {
  Policy policy(engine);
  const std::vector<EpisodeFiles> episodes = FindEpisodes(InterfaceOf(policy), folder);
  if (episodes.empty())
    ThrowInvalid("'{}' holds no episode: a folder with its frames, and a CSV file of its actions",
                 folder.string());
  EvalReport report = {
      .settings = Format("{}; mean absolute error in raw units, with the recorded actions as history",
                         Counted(std::ssize(episodes), "episode"))};
  for (const std::string& joint : policy.joints()) report.joints.push_back({joint});
  if (options.advance) options.advance(0, std::ssize(episodes));
  for (int64_t done = 0; const EpisodeFiles& episode : episodes) {
    policy.Reset();
    ReplayEpisode(policy, episode, [&](const EpisodeStep& step) {
      if (step.recorded.empty() || step.error) return;
      SampleScore& sample = report.sample_scores.emplace_back(
          Format("{}, step {}", episode.actions.parent_path().string(), step.index));
      for (size_t joint = 0; joint < step.action.size(); ++joint) {
        const double error = std::abs(step.action[joint] - step.recorded[joint]);
        report.joints[joint].score += error;
        sample.score += error / policy.action_size();
      }
      sample.is_perfect = IsPerfectScore(sample.score, /*is_error=*/true);
      ++report.samples;
    });
    if (options.advance) options.advance(++done, std::ssize(episodes));
  }
  if (report.samples == 0)
    ThrowInvalid("'{}' has no step with a recorded action: add a row to its CSV file for each step",
                 folder.string());
  for (NamedScore& joint : report.joints)
    report.metrics["error"] += (joint.score /= report.samples) / policy.action_size();
  report.worst_classes = Worst(report.joints, /*is_error=*/true);
  report.worst_samples = Worst(report.sample_scores, /*is_error=*/true);
  return report;
}

}  // namespace assay
