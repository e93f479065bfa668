// EvaluateOnLeRobot. Only one episode is on disk at a time, so each is scored alone, and the reports are
// added.
#include "builder/lerobot_eval.h"

#include <nlohmann/json.hpp>

#include "assay/lerobot.h"
#include "base/files.h"
#include "base/text.h"
#include "tasks/scoring.h"

namespace assay {
namespace {

// Returns 0 if the data set does not say. What is wrong with it is left for its reader to report.
int64_t StatedEpisodes(const std::filesystem::path& data_set) {
  const auto info =
      nlohmann::json::parse(ReadFile(data_set / "meta/info.json"), nullptr, /*allow_exceptions=*/false);
  const auto count = info.find("total_episodes");
  return count != info.end() && count->is_number_integer() ? count->get<int64_t>() : 0;
}

}  // namespace

EvalReport EvaluateOnLeRobot(const Engine& engine, const std::filesystem::path& data_set,
                             const std::string& python) {
  return ScoreLeRobotEpisodes(engine, data_set, python, {});
}

EvalReport ScoreLeRobotEpisodes(const Engine& engine, const std::filesystem::path& data_set,
                                const std::string& python, const EvalOptions& options) {
  const int64_t expected = options.advance ? StatedEpisodes(data_set) : 0;
  if (expected > 0) options.advance(0, expected);
  EvalReport total;
  int64_t episodes = 0;
  std::string method;
  const auto add = [&](const LeRobotEpisode& episode) {
    const EvalReport one = Evaluate(engine, episode.folder);
    ++episodes;
    if (episodes < expected) options.advance(episodes, expected);
    method = one.settings.substr(one.settings.find(';'));  // What follows the count of episodes.
    total.samples += one.samples;
    const double share = static_cast<double>(one.samples) / total.samples;
    const auto blend = [&](double& mean, double value) { mean += share * (value - mean); };
    for (const auto& [name, value] : one.metrics) blend(total.metrics[name], value);
    if (total.joints.empty()) total.joints = one.joints;
    for (size_t i = 0; i < one.joints.size(); ++i) blend(total.joints[i].score, one.joints[i].score);
    for (const auto& [name, score, is_perfect] : one.sample_scores)
      total.sample_scores.push_back(
          {episode.name.string() + name.substr(name.rfind(',')), score, is_perfect});
  };
  ForEachLeRobotEpisode(Policy(engine), data_set, add, python);
  if (expected > 0) options.advance(expected, expected);
  total.settings = Counted(episodes, "episode") + method;
  total.worst_classes = Worst(total.joints, /*is_error=*/true);
  total.worst_samples = Worst(total.sample_scores, /*is_error=*/true);
  return total;
}

}  // namespace assay
