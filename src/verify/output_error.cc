#include "verify/differences.h"

#include <algorithm>

#include "base/difference.h"
#include "base/element_type.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// A detector's one output holds boxes too, whatever its recipe says of the scores.
bool HoldsProbabilities(const BoundModel& model, const std::string& output, double peak) {
  if (MakesProbabilities(SourceOf(model.fixed, model.fixed.Find(output)))) return true;
  if (!model.recipe || !model.recipe->outputs.contains(output) || peak > 1) return false;
  const OutputRecipe& recipe = model.recipe->outputs.at(output);
  return recipe.values == Values::kProbabilities &&
         (!TraitsOf(model.recipe->task).has_boxes || recipe.role == Role::kScores);
}

}  // namespace

OutputError ErrorOf(const BoundModel& model, const std::string& output,
                    std::span<const NamedTensors> expected, std::span<const NamedTensors> actual) {
  double peak = 0;
  for (const NamedTensors& sample : expected) peak = std::max(peak, PeakOf(sample.at(output)));
  const bool is_plain =
      IsFloat(expected.front().at(output).type()) && !HoldsProbabilities(model, output, peak);
  OutputError worst = {
      .output = output, .allowed = is_plain ? 1e-4 : 1e-3, .scale = is_plain && peak > 0 ? peak : 1};
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = Discrepancy(expected[i].at(output), actual[i].at(output)) / worst.scale;
    if (error <= worst.error) continue;
    worst.error = error;
    worst.sample = i;
  }
  return worst;
}

OutputError WorstErrorOf(const BoundModel& model, std::span<const NamedTensors> expected,
                         std::span<const NamedTensors> actual) {
  OutputError worst = {.allowed = 1};
  for (const auto& [name, tensor] : expected.front()) {
    const OutputError found = ErrorOf(model, name, expected, actual);
    if (found.Share() >= worst.Share()) worst = found;
  }
  return worst;
}

}  // namespace assay
