// Scoring an engine on labelled pictures, or a policy on recorded episodes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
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

// A curve has a value at each of 0, 0.01, ..., 1.
inline constexpr int kCurvePoints = 101;

struct ClassMetrics {
  int index = 0;
  std::string name;
  int64_t count = 0;     // Its labels: objects, pictures or pixels.
  double precision = 0;  // 0 if the engine never gave the class.
  double recall = 0;
  double f1 = 0;
  double score = 0;  // By the report's `class_metric`.
  // The rest is empty where results have no confidence, and the first two if no result was right.
  std::optional<double> best_confidence;  // The threshold that gives this class its best F1.
  std::optional<double> best_f1;
  std::vector<double> precision_by_recall;
  std::vector<double> f1_by_confidence;
};

// The class found for an object that was missed, and the true class of a box that is on no object.
inline constexpr int kNoClass = -1;

// A cell of the confusion matrix.
struct Confusion {
  int truth = 0;
  int found = 0;
  int64_t count = 0;
  std::string truth_name;  // Empty for kNoClass.
  std::string found_name;
};

struct SampleScore {
  std::string name;
  double score = 0;
  bool is_perfect = false;  // The metrics find no fault with it, as with a picture that got its own class.
};

struct EvalReport {
  int samples = 0;
  std::string settings;  // How the data set was read, and how it was scored.
  // "top1" and "top5", "map" and "map50", or "dice" and "iou". docs/eval.md has the others. Each is from 0 to
  // 1, and higher is better, but for a depth model's "abs_rel", and a policy's "error", which is in the
  // robot's units.
  std::map<std::string, double> metrics;
  std::vector<NamedScore> worst_classes;  // Worst first, by `class_metric`. Neither list has a perfect one.
  std::vector<NamedScore> worst_samples;
  std::vector<std::string> warnings;
  std::vector<NamedScore> joints;  // For a policy: each joint's mean absolute error, in the action's order.
  std::vector<ClassMetrics> classes;       // In the order of their indices.
  std::string class_metric;                // The metric that a class's score is of: "map".
  std::string class_unit;                  // What a class's count is of: "objects", "pictures" or "pixels".
  std::string class_settings;              // How precision and recall were counted.
  std::optional<double> best_confidence;   // The threshold that gives the best mean F1 over the classes.
  std::vector<Confusion> confusion;        // The cells that are not 0.
  std::string confusion_settings;          // How they were counted.
  std::vector<SampleScore> sample_scores;  // Of every sample, in the data set's order.
};

struct EvalOptions {
  std::optional<float> confidence;  // As in RunOptions. Unset: 0.001 for boxes, and else the recipe's.
  std::optional<Tiling> tiling;
  // Told how many pictures or episodes are done, of how many: first 0, and last all.
  std::function<void(int64_t done, int64_t total)> advance;
};

// Recognises the data set by the engine's task. A bad label is an error that names its file and line.
EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set);
EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set, const EvalOptions& options);

}  // namespace assay
