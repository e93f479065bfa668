// Scoring an engine on labelled pictures, or a policy on recorded episodes.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "assay/engine.h"

namespace assay {

struct NamedScore {
  std::string name;
  double score = 0;
};

struct EvalReport {
  int samples = 0;
  std::string settings;  // How the data set was read, and how it was scored.
  // "top1" and "top5", "map" and "map50", or "dice" and "iou". Each is from 0 to 1. A policy has
  // "error", in the robot's units, for which higher is worse.
  std::map<std::string, double> metrics;
  std::vector<NamedScore> worst_classes;  // Worst first, by the first of those metrics.
  std::vector<NamedScore> worst_samples;
  std::vector<std::string> warnings;
  std::vector<NamedScore> joints;  // For a policy: each joint's mean absolute error, in the action's order.
};

// Recognises the data set by the engine's task. A bad label is an error that names its file and line.
EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set);

}  // namespace assay
