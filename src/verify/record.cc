#include "verify/record.h"

#include <algorithm>
#include <cmath>

#include "verify/output_error.h"
#include "verify/results.h"

namespace assay {
namespace {

size_t SizeInBytes(const NamedTensors& tensors) {
  size_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += tensor.bytes().size();
  return bytes;
}

// Another instruction set sums in another order. So the limit is the gate's, or four times what this engine
// or the reference's own rounding shows, whichever is more.
Example Limits(Trial& trial) {
  const Answers& expected = trial.reference.answers();
  const bool is_rounded = trial.rounding() != Rounding::kFloat32;
  Example example;
  for (const auto& [name, tensor] : expected[0]) {
    const OutputError found = ErrorOf(trial.subject, name, expected, trial.answers());
    double limit = std::max(is_rounded ? kAllowedWhenRounded : found.allowed, 4 * found.error);
    if (is_rounded || !found.IsWithin()) {
      limit = std::max(limit, 4 * ErrorOf(trial.subject, name, expected, trial.disturbed_answers()).error);
    }
    example.limits[name] = limit * found.scale;
  }
  if (const std::optional<Recipe>& recipe = trial.subject.recipe; recipe && DecodesResults(*recipe)) {
    double seen = WorstResultOf(*recipe, expected, trial.answers()).distance.value;
    if (is_rounded || seen > ResultTolerance(*recipe, false)) {
      seen = std::max(seen, WorstResultOf(*recipe, expected, trial.disturbed_answers()).distance.value);
    }
    example.result_limit =
        std::max(is_rounded ? kAllowedWhenRounded : ResultTolerance(*recipe, false), 4 * seen);
  }
  return example;
}

}  // namespace

size_t ExampleCount(Trial& trial) {
  constexpr size_t kMostExamples = 4;
  constexpr size_t kMostBytes = 4 << 20;
  const size_t each = SizeInBytes(trial.samples.items[0].inputs) + SizeInBytes(trial.reference.answers()[0]);
  return std::clamp<size_t>(kMostBytes / (each + 1), 1, std::min(kMostExamples, trial.samples.items.size()));
}

std::vector<Example> RecordExamples(Trial& trial) {
  std::vector<Example> examples;
  Example example;
  // Where a waived failure leaves no right answer to hold on to, there are no examples.
  try {
    example = Limits(trial);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return examples;
  }
  if (std::ranges::any_of(example.limits, [](const auto& limit) { return !std::isfinite(limit.second); }))
    return examples;

  for (size_t i = 0; i < ExampleCount(trial); ++i) {
    example.inputs = trial.samples.items[i].inputs;
    example.outputs = trial.reference.answers()[i];
    examples.push_back(example);
  }
  return examples;
}

}  // namespace assay
