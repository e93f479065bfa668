// All that `assay eval` does: scoring, limits, a comparison with another engine, and the report page.
//
//   const assay::Evaluation found = assay::RunEvaluation(engine, "data.yaml", {.report = "eval.html"});
#pragma once

#include "assay/eval.h"

namespace assay {

struct MetricLimit {
  std::string metric;
  double value = 0;
  bool is_least = true;  // The metric must reach the value. Otherwise it must not exceed it.
};

struct EvaluationOptions {
  EvalOptions scoring;
  std::vector<MetricLimit> limits;
  std::optional<Engine> source;   // The engine's file, loaded with LoadOptions::as_source.
  std::optional<Engine> against;  // Another engine for the same task.
  std::filesystem::path report;   // An .html file to write. Only a report of Assay's is ever replaced.
  std::string name = "engine";    // What the report calls the two engines.
  std::string against_name = "other";
  std::string python;  // For a LeRobot data set, as in EvaluateOnLeRobot.
};

// One class, joint or sample, as two engines score on it.
struct ScoreChange {
  std::string name;
  double score = 0;
  double other = 0;
};

struct EngineComparison {
  EvalReport other;
  std::vector<ScoreChange> classes;  // The ten that differ most, greatest difference first.
  std::vector<ScoreChange> samples;
  // The network's median time for one sample, at each engine's own size and batch. They are timed in turns.
  double milliseconds = 0;
  double other_milliseconds = 0;
};

struct Evaluation {
  EvalReport report;
  std::optional<EvalReport> source;
  std::vector<std::string> failures;  // A sentence for each limit that is not met.
  std::optional<EngineComparison> against;
};

// Takes any data set that Evaluate or EvaluateOnLeRobot does.
Evaluation RunEvaluation(const Engine& engine, const std::filesystem::path& data_set,
                         const EvaluationOptions& options = {});

// Returns the object that `assay eval --json` prints.
std::string FormatJson(const Evaluation& evaluation);

}  // namespace assay
