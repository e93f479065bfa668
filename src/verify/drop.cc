#include "verify/differences.h"

#include <algorithm>
#include <cmath>

#include "tasks/scoring.h"

namespace assay {
namespace {

// A short vector may mix units, such as a gripper's millimetres beside radians. So no column is judged by
// more than a few times its own peak.
double WorstColumn(const std::string& output, const Answers& expected, const Answers& actual) {
  constexpr int64_t kMostColumns = 256;
  constexpr double kLikeUnits = 4;
  constexpr double kSilent = 1e-4;
  const Shape& shape = expected[0].at(output).shape();
  if (shape.empty() || shape.size() > 3 || shape.back() > kMostColumns || shape.back() == 0) return 0;
  std::vector<double> peaks(shape.back());
  std::vector<double> errors(shape.back());
  for (size_t sample = 0; sample < expected.size(); ++sample) {
    const Tensor right = expected[sample].at(output).As(DataType::kFloat64);
    const Tensor found = actual[sample].at(output).As(DataType::kFloat64);
    for (int64_t i = 0; i < right.size(); ++i) {
      const double value = right.values<double>()[i];
      peaks[i % shape.back()] = std::max(peaks[i % shape.back()], std::abs(value));
      errors[i % shape.back()] =
          std::max(errors[i % shape.back()], std::abs(value - found.values<double>()[i]));
    }
  }
  const double floor = std::max(kSilent * std::ranges::max(peaks), 1e-30);
  for (size_t i = 0; i < errors.size(); ++i) errors[i] /= std::max(kLikeUnits * peaks[i], floor);
  return std::ranges::max(errors);
}

}  // namespace

double DropBetween(const BoundModel& model, const Answers& expected, const Answers& actual) {
  double worst = 0;
  for (const ValueId id : model.OutputsInUse(model.fixed)) {
    const Value& output = model.fixed.values[id];
    worst = std::max(worst, ErrorOf(model, output.name, expected, actual).error);
    if (std::isfinite(worst) && output.type == DataType::kFloat32 && output.HasFixedShape())
      worst = std::max(worst, WorstColumn(output.name, expected, actual));
  }
  const TaskScorer* scorer = ScorerOf(model.recipe_or_null());
  if (scorer == nullptr || !std::isfinite(worst)) return worst;
  const Recipe& recipe = model.recipe.value();
  Mean drop;
  for (size_t i = 0; i < expected.size(); ++i) {
    for (int64_t row = 0; row < model.sample_batch; ++row)
      scorer->AddDrop(recipe, RowOf(recipe, expected[i], row), RowOf(recipe, actual[i], row), drop);
  }
  return drop.weight > 0 ? drop.value() : worst;
}

}  // namespace assay
