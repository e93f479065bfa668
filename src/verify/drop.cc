#include "verify/drop.h"

#include <algorithm>
#include <cmath>

#include "tasks/detect/average_precision.h"
#include "tasks/segment/mask_overlap.h"
#include "tasks/scoring.h"
#include "verify/output_error.h"

namespace assay {
namespace {

struct Mean {
  double sum = 0;
  double weight = 0;
};

// Twice the squared Hellinger distance. For small changes that is the KL divergence.
void AddClasses(const Result& expected, const Result& actual, Mean& mean) {
  std::vector<double> other(actual.classes.size());
  for (const ClassScore& one : actual.classes) other[one.index] = one.score;
  double total = 0;
  double distance = 0;
  for (const ClassScore& one : expected.classes) {
    total += one.score;
    distance +=
        std::pow(std::sqrt(std::max(one.score, 0.0F)) - std::sqrt(std::max(other[one.index], 0.0)), 2);
  }
  mean.sum += std::min(1.0, 2 * distance / std::max(total, 1.0));
  mean.weight += 1;
}

// Each box that one side keeps, against its likest among the other's candidates, by its score.
void AddBoxes(const Result& kept, const Result& candidates, Mean& mean) {
  // mAP loses half when the overlap falls to 0.75, and little from a change of a tenth in a score.
  constexpr double kOverlapCost = 8;
  constexpr double kScoreCost = 1;
  for (const Box& box : kept.boxes) {
    double loss = 1;
    for (const Box& other : candidates.boxes) {
      if (other.index != box.index) continue;
      const double change = (box.score - other.score) / (box.score + other.score);
      loss = std::min(loss, (kOverlapCost * std::pow(1 - OverlapOf(box.xyxy, other.xyxy), 2)) +
                                (kScoreCost * change * change));
    }
    mean.sum += box.score * loss;
    mean.weight += box.score;
  }
}

void AddRow(Recipe recipe, const NamedTensors& expected, const NamedTensors& actual, int64_t row,
            Mean& mean) {
  recipe.max_boxes = 3000;
  const auto decode = [&](const NamedTensors& outputs, const RunOptions& options) {
    return DecodeAtInputSize(recipe, outputs, row, options);
  };
  if (recipe.task == Task::kClassify)
    AddClasses(decode(expected, {kAllClasses}), decode(actual, {kAllClasses}), mean);
  if (recipe.task == Task::kSegment) {
    mean.sum += 1 - MaskOverlap(decode(expected, {}).mask, decode(actual, {}).mask).Dice();
    mean.weight += 1;
  }
  if (recipe.task != Task::kDetect) return;
  const RunOptions kept = {.confidence = 0.1F};
  const RunOptions all = {.confidence = 0.01F, .iou = 1};
  AddBoxes(decode(expected, kept), decode(actual, all), mean);
  AddBoxes(decode(actual, kept), decode(expected, all), mean);
}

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
  if (!model.recipe || !DecodesResults(*model.recipe) || !std::isfinite(worst)) return worst;
  Mean mean;
  for (size_t i = 0; i < expected.size(); ++i) {
    for (int64_t row = 0; row < model.sample_batch; ++row)
      AddRow(*model.recipe, expected[i], actual[i], row, mean);
  }
  return mean.weight > 0 ? mean.sum / mean.weight : worst;
}

}  // namespace assay
