// Scoring an engine on labelled pictures, or a policy on recorded episodes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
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
  // "top1" and "top5", "map" and "map50", or "dice" and "iou". docs/eval.md has the others. Each is from 0 to
  // 1, and higher is better, but for a depth model's "abs_rel", and a policy's "error", which is in the
  // robot's units.
  std::map<std::string, double> metrics;
  std::vector<NamedScore> worst_classes;  // Worst first, by the first of those metrics.
  std::vector<NamedScore> worst_samples;
  std::vector<std::string> warnings;
  std::vector<NamedScore> joints;  // For a policy: each joint's mean absolute error, in the action's order.
};

struct EvalOptions {
  std::optional<float> confidence;  // As in RunOptions. Unset: 0.001 for boxes, and else the recipe's.
  std::optional<Tiling> tiling;
};

// Recognises the data set by the engine's task. A bad label is an error that names its file and line.
EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set);
EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set, const EvalOptions& options);

}  // namespace assay
