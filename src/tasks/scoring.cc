#include "tasks/scoring.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/operations.h"
#include "tasks/decode.h"
#include "tasks/detect/heads.h"
#include "tasks/scores.h"

namespace assay {
namespace {

// Only the outputs that are decoded, as floats.
NamedTensors RowOf(const Recipe& recipe, const NamedTensors& outputs, int64_t row) {
  NamedTensors own;
  for (const auto& [name, output] : recipe.outputs)
    own[name] = outputs.at(name).Rows(row, 1).As(DataType::kFloat32);
  return own;
}

Distance ClassDistance(Result expected, Result actual) {
  std::ranges::sort(expected.classes, {}, &ClassScore::index);
  std::ranges::sort(actual.classes, {}, &ClassScore::index);
  Distance worst;
  for (size_t i = 0; i < expected.classes.size(); ++i) {
    const float right = expected.classes[i].score;
    const float found = actual.classes.at(i).score;
    if (std::abs(found - right) <= worst.value) continue;
    worst = {std::abs(found - right),
             Format("the score of '{}' is {:.4g}, not {:.4g}", expected.classes[i].label, found, right)};
  }
  return worst;
}

Distance MaskDistance(const Mask& expected, const Mask& actual) {
  const double count = std::inner_product(expected.classes.begin(), expected.classes.end(),
                                          actual.classes.begin(), 0.0, std::plus(), std::not_equal_to());
  const double share = count / static_cast<double>(expected.classes.size());
  return {share, Format("{:.2f}% of the mask's pixels have another class", 100 * share)};
}

class Candidates {
 public:
  Candidates(const Recipe& recipe, const NamedTensors& outputs)
      : recipe_(recipe), head_(SplitHead(recipe, outputs, 0)) {}

  int64_t count() const { return head_.boxes.anchors; }
  int64_t classes() const { return head_.scores.fields; }
  float Coordinate(int64_t anchor, int64_t field) const { return head_.boxes.at(anchor, field); }
  int Label(int64_t anchor, int64_t index) const {
    return static_cast<int>(head_.indices.fields > 0 ? static_cast<int64_t>(head_.indices.at(anchor, 0))
                                                     : index);
  }

  float Score(int64_t anchor, int64_t index) const {
    const OutputRecipe& output = recipe_.outputs.at(head_.scores_name);
    if (output.background == index) return 0;
    const auto probability = [&](float value) {
      return output.values == Values::kLogits ? Sigmoid(value) : value;
    };
    return probability(head_.scores.at(anchor, index)) *
           (head_.objectness.fields > 0 ? probability(head_.objectness.at(anchor, 0)) : 1);
  }

  // Best first, as (score, anchor).
  std::vector<std::pair<float, int64_t>> Best(int64_t most) const {
    std::vector<std::pair<float, int64_t>> all(count());
    for (int64_t anchor = 0; anchor < count(); ++anchor) {
      all[anchor].second = anchor;
      for (int64_t index = 0; index < classes(); ++index)
        all[anchor].first = std::max(all[anchor].first, Score(anchor, index));
    }
    std::ranges::sort(all, std::greater());
    all.resize(std::min(most, count()));
    return all;
  }

 private:
  const Recipe& recipe_;
  HeadOutputs head_;
};

struct Scales {
  double score = 1;
  double coordinate = 1;
};

Distance CandidateDistance(const Recipe& recipe, const Candidates& expected, int64_t one,
                           const Candidates& actual, int64_t other, Scales scales) {
  Distance worst;
  double weight = 0;  // A box that scores nothing may lie anywhere.
  for (int64_t index = 0; index < expected.classes(); ++index) {
    const int label = expected.Label(one, index);
    const float right = expected.Score(one, index);
    const float found = actual.Label(other, index) == label ? actual.Score(other, index) : 0;
    const double distance = std::abs(found - right) / scales.score;
    weight = std::max(weight, std::min(1.0, right / scales.score));
    if (distance > worst.value)
      worst = {distance, Format("a box scores {:.4g} as '{}', not {:.4g}", found,
                                LabelOf(recipe.labels, label), right)};
  }
  for (int64_t field = 0; field < 4; ++field) {
    const float right = expected.Coordinate(one, field);
    const float found = actual.Coordinate(other, field);
    const double distance = weight * std::abs(found - right) / scales.coordinate;
    if (distance > worst.value)
      worst = {distance, Format("a box has a coordinate of {:.5g}, not {:.5g}", found, right)};
  }
  return worst;
}

Distance BoxDistance(const Recipe& recipe, const NamedTensors& expected_outputs,
                     const NamedTensors& actual_outputs) {
  constexpr int64_t kCandidates = 100;
  constexpr float kLeastScoreScale = 0.01F;
  const Candidates expected(recipe, expected_outputs);
  const Candidates actual(recipe, actual_outputs);
  auto chosen = expected.Best(kCandidates);
  if (chosen.empty()) return {};
  const bool in_pixels =
      recipe.head != Head::kYoloX && std::ranges::none_of(recipe.outputs, [](const auto& entry) {
        return entry.second.units == Units::kFractions;
      });
  const Scales scales = {std::max(chosen[0].first, kLeastScoreScale),
                         in_pixels ? std::max(InputSize(recipe).height, InputSize(recipe).width) : 1.0};

  // A head that sorts its boxes may list near ties in any order. In any other, a row is an anchor.
  const bool is_sorted = recipe.head == Head::kEndToEnd;
  if (!is_sorted) std::ranges::copy(actual.Best(kCandidates), std::back_inserter(chosen));
  Distance worst;
  for (const auto& [score, anchor] : chosen) {
    Distance nearest = {kInfinity, "a box is missing"};
    for (int64_t other = is_sorted ? 0 : anchor; other < (is_sorted ? actual.count() : anchor + 1); ++other) {
      nearest = std::ranges::min(nearest, CandidateDistance(recipe, expected, anchor, actual, other, scales),
                                 {}, &Distance::value);
    }
    if (nearest.value > worst.value) worst = nearest;
  }
  return worst;
}

}  // namespace

Result DecodeAtInputSize(const Recipe& recipe, const NamedTensors& outputs, int64_t row,
                         const RunOptions& options) {
  const auto [height, width] = InputSize(recipe);
  return DecodeResult(recipe, RowOf(recipe, outputs, row), {width, height, width, height}, options);
}

Distance ResultDistance(const Recipe& recipe, const NamedTensors& expected, const NamedTensors& actual) {
  Distance worst;
  for (int64_t row = 0; row < expected.at(recipe.outputs.begin()->first).shape().at(0); ++row) {
    const NamedTensors right = RowOf(recipe, expected, row);
    const NamedTensors found = RowOf(recipe, actual, row);
    // Decoding refuses wrong shapes and values that are not finite.
    const Result right_result = DecodeAtInputSize(recipe, right, 0, {.top = kAllClasses});
    const Result found_result = DecodeAtInputSize(recipe, found, 0, {.top = kAllClasses});
    Distance distance;
    if (recipe.task == Task::kClassify) distance = ClassDistance(right_result, found_result);
    if (recipe.task == Task::kSegment) distance = MaskDistance(right_result.mask, found_result.mask);
    if (recipe.task == Task::kDetect) distance = BoxDistance(recipe, right, found);
    if (distance.value > worst.value) worst = distance;
  }
  return worst;
}

}  // namespace assay
