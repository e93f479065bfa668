// EvaluateOnLeRobot. Only one episode is on disk at a time, so each is scored alone, and the reports are
// added.
#include "assay/lerobot.h"
#include "base/text.h"
#include "tasks/scoring.h"

namespace assay {

EvalReport EvaluateOnLeRobot(const Engine& engine, const std::filesystem::path& data_set,
                             const std::string& python) {
  EvalReport total;
  int64_t episodes = 0;
  std::string method;
  const auto add = [&](const LeRobotEpisode& episode) {
    const EvalReport one = Evaluate(engine, episode.folder);
    ++episodes;
    method = one.settings.substr(one.settings.find(';'));  // What follows the count of episodes.
    total.samples += one.samples;
    const double share = static_cast<double>(one.samples) / total.samples;
    const auto blend = [&](double& mean, double value) { mean += share * (value - mean); };
    for (const auto& [name, value] : one.metrics) blend(total.metrics[name], value);
    if (total.joints.empty()) total.joints = one.joints;
    for (size_t i = 0; i < one.joints.size(); ++i) blend(total.joints[i].score, one.joints[i].score);
    for (const auto& [name, score] : one.worst_samples)
      total.worst_samples.push_back({episode.name.string() + name.substr(name.rfind(',')), score});
  };
  ForEachLeRobotEpisode(Policy(engine), data_set, add, python);
  total.settings = Counted(episodes, "episode") + method;
  total.worst_classes = Worst(total.joints, /*is_error=*/true);
  total.worst_samples = Worst(total.worst_samples, /*is_error=*/true);
  return total;
}

}  // namespace assay
