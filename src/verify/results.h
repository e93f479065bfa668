// The worst difference in decoded results, over all samples.
#pragma once

#include "tasks/scoring.h"
#include "verify/check_context.h"

namespace assay {

// A greater distance fails, unless rounding alone moves the model's own results by a quarter as much.
inline double ResultTolerance(const Recipe& recipe, bool is_fp16) {
  if (!is_fp16) return 1e-3;
  return ScorerOf(&recipe)->traits().fp16_distance;
}

// A greater distance is another result, whatever the cause.
inline constexpr double kAnotherResult = 0.5;

struct WorstResult {
  Distance distance;
  size_t sample = 0;
};

inline WorstResult WorstResultOf(const Recipe& recipe, const Answers& expected, const Answers& actual) {
  WorstResult worst;
  for (size_t i = 0; i < actual.size(); ++i) {
    const Distance distance = ResultDistance(recipe, expected[i], actual[i]);
    if (distance.value > worst.distance.value) worst = {distance, i};
  }
  return worst;
}

}  // namespace assay
