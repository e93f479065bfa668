#include "verify/record.h"

#include <algorithm>
#include <cmath>

#include "verify/differences.h"

namespace assay {
namespace {

size_t SizeInBytes(const NamedTensors& tensors) {
  size_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += tensor.bytes().size();
  return bytes;
}

// Another instruction set sums in another order. So the limit is the gate's, or four times what this engine
// or the reference's own rounding shows, whichever is more. Another processor may have the BF16 that this one
// lacks.
Example Limits(CheckContext& context) {
  const Answers& expected = context.reference.answers();
  const Answers& actual = context.simulated_bf16 ? *context.simulated_bf16 : context.answers();
  const Rounding rounding = context.simulated_bf16 ? Rounding::kBfloat16 : context.rounding();
  const bool is_rounded = rounding != Rounding::kFloat32;
  const auto disturbed = [&]() -> const Answers& {
    return context.simulated_bf16 ? context.reference.disturbed_answers(rounding)
                                  : context.disturbed_answers();
  };
  Example example;
  for (const auto& [name, tensor] : expected[0]) {
    const OutputError found = ErrorOf(context.model, name, expected, actual);
    double limit = std::max(is_rounded ? kAllowedWhenRounded : found.allowed, 4 * found.error);
    if (is_rounded || !found.IsWithin())
      limit = std::max(limit, 4 * ErrorOf(context.model, name, expected, disturbed()).error);
    example.limits[name] = limit * found.scale;
  }
  if (const std::optional<Recipe>& recipe = context.model.recipe; recipe && ScorerOf(&*recipe) != nullptr) {
    double seen = WorstResultOf(*recipe, expected, actual).distance.value;
    if (is_rounded || seen > ResultTolerance(*recipe, false))
      seen = std::max(seen, WorstResultOf(*recipe, expected, disturbed()).distance.value);
    example.result_limit =
        std::max(is_rounded ? kAllowedWhenRounded : ResultTolerance(*recipe, false), 4 * seen);
  }
  return example;
}

}  // namespace

size_t ExampleCount(CheckContext& context) {
  constexpr size_t kMostExamples = 4;
  constexpr size_t kMostBytes = 4 << 20;
  const size_t each =
      SizeInBytes(context.samples.items[0].inputs) + SizeInBytes(context.reference.answers()[0]);
  return std::clamp<size_t>(kMostBytes / (each + 1), 1,
                            std::min(kMostExamples, context.samples.items.size()));
}

std::vector<Example> RecordExamples(CheckContext& context) {
  std::vector<Example> examples;
  Example example;
  // Where a waived failure leaves no right answer to hold on to, there are no examples.
  try {
    example = Limits(context);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return examples;
  }
  if (std::ranges::any_of(example.limits, [](const auto& limit) { return !std::isfinite(limit.second); }))
    return examples;

  for (size_t i = 0; i < ExampleCount(context); ++i) {
    example.inputs = context.samples.items[i].inputs;
    example.outputs = context.reference.answers()[i];
    examples.push_back(example);
  }
  return examples;
}

}  // namespace assay
