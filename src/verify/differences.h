// How far apart two sets of answers are: as tensors, as decoded results, and as lost accuracy.
#pragma once

#include <span>
#include <string>

#include "tasks/scoring.h"
#include "verify/bound_model.h"
#include "verify/check_context.h"
#include "verify/reference.h"

namespace assay {

// The worst of one output's differences, over all samples.
struct OutputError {
  std::string output;
  size_t sample = 0;
  double error = 0;
  double allowed = 0;
  double scale = 1;  // What the Discrepancy was divided by.

  bool IsWithin() const { return error <= allowed; }
  double Share() const { return error / allowed; }
};

// The error is a fraction of the output's peak, and 1e-4 is allowed. For probabilities and whole numbers it
// is absolute, and 1e-3 is allowed.
OutputError ErrorOf(const BoundModel& model, const std::string& output,
                    std::span<const NamedTensors> expected, std::span<const NamedTensors> actual);

// Returns the worst error among the outputs that `expected` has.
OutputError WorstErrorOf(const BoundModel& model, std::span<const NamedTensors> expected,
                         std::span<const NamedTensors> actual);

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

// Counting changed answers would be noise on a few dozen samples. So each measure is smooth: it is 0 for
// equal results, and grows with the square of a small change, as the loss of accuracy does. docs/precision.md
// has them.
//
// Returns the drop, from 0 to about 1, or infinity if `actual` is not finite.
double DropBetween(const BoundModel& model, const Answers& expected, const Answers& actual);

}  // namespace assay
