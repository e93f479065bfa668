#include "tasks/scores.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "base/text.h"

namespace assay {
namespace {

// Logits have no reason to be positive and add up to 1 in every row. Rows of only 0 and 1 prove
// nothing, since a pure colour can give those.
bool LooksLikeSoftmax(std::span<const float> scores, int64_t classes) {
  constexpr double kRounding = 1e-3;
  const auto is_between = [](float score) { return score > 0 && score < 1; };
  if (classes < 2 || RangeOf(scores).least < 0 || std::ranges::none_of(scores, is_between)) return false;
  for (size_t first = 0; first < scores.size(); first += classes) {
    const std::span<const float> row = scores.subspan(first, classes);
    if (std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) > kRounding) return false;
  }
  return true;
}

}  // namespace

void ToProbabilities(const OutputRecipe& output, std::span<float> scores) {
  if (output.values != Values::kLogits) return;
  if (output.multi_label || scores.size() < 2) {
    std::ranges::transform(scores, scores.begin(), Sigmoid);
    return;
  }
  const float peak = std::ranges::max(scores);
  double total = 0;
  for (float& score : scores) {
    score = std::exp(score - peak);
    total += score;
  }
  for (float& score : scores) score = static_cast<float>(score / total);
}

bool AllFinite(std::span<const float> values) {
  // No early exit, so that the loop is vectorised.
  int finite = 1;
  for (const float value : values)
    finite &= static_cast<int>(std::abs(value) <= std::numeric_limits<float>::max());
  return finite != 0;
}

std::string LabelOf(std::span<const std::string> labels, int index) {
  const bool named = index >= 0 && index < std::ssize(labels) && !labels[index].empty();
  return named ? labels[index] : std::to_string(index);
}

void RequireLabelCount(const Recipe& recipe, const TensorInfo& output, int64_t classes) {
  const int64_t labels = std::ssize(recipe.labels);
  if (labels == 0 || classes == kOpen || labels == classes) return;
  const char* advice = "give one label for each class";
  if (labels == classes + 1) advice = "if the first label is a background that the model lacks, remove it";
  if (labels == classes - 1) advice = "if the model has a background class, give it a label too";
  ThrowFailedCheck("there {} {}, but output '{}' {} has {} {}; {}", labels == 1 ? "is" : "are",
                   Counted(labels, "label"), output.name, ToString(output.shape), classes,
                   classes == 1 ? "class" : "classes", advice);
}

void Range::Add(float value) {
  least = std::min(least, value);
  greatest = std::max(greatest, value);
}

Range RangeOf(std::span<const float> values) {
  Range range;
  for (const float value : values) range.Add(value);
  return range;
}

std::optional<std::string> CheckProbabilities(const std::string& name, Range range) {
  constexpr float kRounding = 0.02F;  // A few steps of a healthy 8-bit output.
  if (range.least >= -kRounding && range.greatest <= 1 + kRounding) return std::nullopt;
  return Format(
      "the scores in '{}' run from {:.4g} to {:.4g}, but the recipe reads them as probabilities, from 0 to "
      "1; {}",
      name, range.least, range.greatest,
      range.least < 0 ? R"(if they are logits, set values = "logits")"
                      : "they may be logits, or share an 8-bit scale with much larger values");
}

std::optional<std::string> CheckClassScores(const std::string& name, const OutputRecipe& output,
                                            std::span<const float> scores, int64_t classes) {
  if (output.values == Values::kProbabilities) return CheckProbabilities(name, RangeOf(scores));
  if (!LooksLikeSoftmax(scores, classes)) return std::nullopt;
  return Format(
      R"(the scores in '{}' always add up to 1, but the recipe reads them as logits; set values = "probabilities")",
      name);
}

}  // namespace assay
