// The measure of "the same answer" for a model's outputs.
#pragma once

#include <span>
#include <string>

#include "verify/bound_model.h"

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

}  // namespace assay
