// What `assay eval` found.
#pragma once

#include "assay/eval.h"

namespace assay::cli {

struct Evaluation {
  EvalReport report;
  std::optional<EvalReport> source;  // With --compare.
  std::vector<NamedScore> joints;    // A policy's mean absolute errors, in order.
  std::vector<std::string> failures;
};

// A folder that is an episode, or holds several. The metric is "error", and higher scores are worse.
Evaluation EvaluateEpisodes(const Engine& engine, const std::filesystem::path& folder);

}  // namespace assay::cli
