#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/operations.h"
#include "base/text.h"
#include "tasks/detect/coco_map.h"
#include "tasks/detect/heads.h"
#include "tasks/geometry.h"
#include "tasks/scores.h"

namespace assay {
namespace {

// Every box that the head proposes, before any threshold or suppression.
class Proposals {
 public:
  Proposals(const Recipe& recipe, const NamedTensors& outputs)
      : head_(SplitHead(recipe, outputs, 0)), output_(recipe.outputs.at(head_.scores_name)) {
    if (Detector(recipe).head != Head::kDetr) return;
    probabilities_.resize(count() * classes());
    for (int64_t query = 0; query < count(); ++query) {
      const std::span<float> row = std::span(probabilities_).subspan(query * classes(), classes());
      for (int64_t index = 0; index < classes(); ++index) row[index] = head_.scores.at(query, index);
      ToProbabilities(output_, row);
    }
  }

  int64_t count() const { return head_.boxes.anchors; }
  int64_t classes() const { return head_.scores.fields; }
  float Coordinate(int64_t anchor, int64_t field) const { return head_.boxes.at(anchor, field); }
  float Extra(int64_t anchor, int64_t field) const { return head_.extras.at(anchor, field); }
  int Label(int64_t anchor, int64_t index) const {
    return static_cast<int>(head_.indices.fields > 0 ? static_cast<int64_t>(head_.indices.at(anchor, 0))
                                                     : index);
  }

  float Score(int64_t anchor, int64_t index) const {
    if (output_.background == index) return 0;
    if (!probabilities_.empty()) return probabilities_[(anchor * classes()) + index];
    const auto probability = [&](float value) {
      return output_.values == Values::kLogits ? Sigmoid(value) : value;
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
  HeadOutputs head_;
  const OutputRecipe& output_;
  std::vector<float> probabilities_;  // Of a DETR, whose softmax needs the whole row.
};

struct Scales {
  double score = 1;
  double coordinate = 1;
  std::vector<ExtraField> extras;
};

// Sets `what`, if it is given, to the greatest difference in words.
double CandidateDistance(const Recipe& recipe, const Proposals& expected, int64_t one,
                         const Proposals& actual, int64_t other, const Scales& scales,
                         std::string* what = nullptr) {
  double worst = 0;
  const auto note = [&](double distance, const auto& describe) {
    if (distance > worst && what != nullptr) *what = describe();
    worst = std::max(worst, distance);
  };
  double weight = 0;  // A box that scores nothing may lie anywhere.
  for (int64_t index = 0; index < expected.classes(); ++index) {
    const int label = expected.Label(one, index);
    const float right = expected.Score(one, index);
    const float found = actual.Label(other, index) == label ? actual.Score(other, index) : 0;
    weight = std::max(weight, std::min(1.0, right / scales.score));
    note(std::abs(found - right) / scales.score, [&] {
      return Format("a box scores {:.4g} as '{}', not {:.4g}", found, LabelOf(recipe.labels, label), right);
    });
  }
  const auto note_field = [&](std::string_view name, float right, float found, double scale) {
    note(weight * std::abs(found - right) / scale,
         [&] { return Format("a box has {} of {:.5g}, not {:.5g}", name, found, right); });
  };
  for (int64_t field = 0; field < kBoxFields; ++field)
    note_field("a coordinate", expected.Coordinate(one, field), actual.Coordinate(other, field),
               scales.coordinate);
  for (int64_t field = 0; const auto& [name, scale] : scales.extras) {
    note_field(name, expected.Extra(one, field), actual.Extra(other, field), scale);
    ++field;
  }
  return worst;
}

// Returns the input's size, in the units of the boxes.
double CoordinateScale(const Recipe& recipe) {
  const bool has_fractions = std::ranges::any_of(recipe.outputs, [](const auto& entry) {
    return entry.second.units == Units::kFractions && entry.second.role != Role::kScores;
  });
  return Detector(recipe).head == Head::kYoloX || has_fractions
             ? 1
             : std::max(InputSize(recipe).height, InputSize(recipe).width);
}

// Among the best hundred boxes of either side, whatever their score: the largest difference of a score,
// divided by the best score, or of a coordinate, divided by the input's size.
Distance BoxDistance(const Recipe& recipe, const NamedTensors& expected_outputs,
                     const NamedTensors& actual_outputs, std::vector<ExtraField> extras) {
  constexpr int64_t kCandidates = 100;
  constexpr float kLeastScoreScale = 0.01F;
  const Proposals expected(recipe, expected_outputs);
  const Proposals actual(recipe, actual_outputs);
  auto chosen = expected.Best(kCandidates);
  if (chosen.empty()) return {};
  const Scales scales = {std::max(chosen[0].first, kLeastScoreScale), CoordinateScale(recipe),
                         std::move(extras)};

  // A head that sorts its boxes may list near ties in any order. In any other, a row is an anchor.
  const bool is_sorted = !NeedsSuppression(Detector(recipe).head);
  if (!is_sorted) std::ranges::copy(actual.Best(kCandidates), std::back_inserter(chosen));
  Distance worst;
  for (const auto& [score, anchor] : chosen) {
    std::pair<double, int64_t> nearest = {kInfinity, -1};
    for (int64_t other = is_sorted ? 0 : anchor; other < (is_sorted ? actual.count() : anchor + 1); ++other)
      nearest =
          std::min(nearest, {CandidateDistance(recipe, expected, anchor, actual, other, scales), other});
    if (nearest.first <= worst.value) continue;
    worst = {nearest.first, "a box is missing"};
    if (nearest.second >= 0)
      CandidateDistance(recipe, expected, anchor, actual, nearest.second, scales, &worst.what);
  }
  return worst;
}

// mAP loses half when the overlap falls to 0.75, and little from a change of a tenth in a score.
double LossOf(const Box& box, const Box& other, double overlap) {
  constexpr double kOverlapCost = 8;
  constexpr double kScoreCost = 1;
  const double change = (box.score - other.score) / (box.score + other.score);
  return std::min(1.0, (kOverlapCost * std::pow(1 - overlap, 2)) + (kScoreCost * change * change));
}

}  // namespace

ScoringTraits DetectScorer::traits() const {
  return {.results = "best hundred boxes",
          .sample_score = "a picture's mAP",
          .data_formats = "a data.yaml, YOLO text files in labels/ or beside the pictures, or COCO's JSON",
          .options = {.confidence = 0.001F}};
}

Distance DetectScorer::Compare(const Recipe& bound, const NamedTensors& expected,
                               const NamedTensors& actual) const {
  // Decoding refuses wrong shapes, and values that are not finite.
  for (const NamedTensors* outputs : {&expected, &actual})
    DecodeAtInputSize(bound, *outputs, {.confidence = 1});
  return BoxDistance(bound, expected, actual, ExtraFields(bound, expected, CoordinateScale(bound)));
}

double DetectScorer::Similarity(const Recipe& /*bound*/, const Box& a, const Box& b) const {
  return OverlapOf(a, b);
}

// Each box that one side keeps is matched with the most similar of the other side's, and weighted by its
// score. Only then are masks and key points decoded.
void DetectScorer::AddLosses(const Recipe& recipe, const NamedTensors& kept, const NamedTensors& others,
                             Mean& drop) const {
  const auto [height, width] = InputSize(recipe);
  const Transform transform = {width, height, width, height};
  const auto& runner = dynamic_cast<const DetectRunner&>(RunnerOf(recipe.task));
  const std::vector<Detection> candidates =
      DecodeBoxes(recipe, others, transform, {.confidence = 0.01F, .iou = 1});
  for (Detection& own : DecodeBoxes(recipe, kept, transform, {.confidence = 0.1F})) {
    double loss = 1;
    const Detection* nearest = nullptr;
    for (const Detection& other : candidates) {
      const double its_loss =
          other.box.index == own.box.index ? LossOf(own.box, other.box, OverlapOf(own.box, other.box)) : 1;
      if (its_loss < loss) nearest = &other;
      loss = std::min(loss, its_loss);
    }
    if (nearest != nullptr) {
      Detection match = *nearest;
      if (!runner.Complete(recipe, kept, transform, own)) continue;
      runner.Complete(recipe, others, transform, match);
      loss = std::max(loss, LossOf(own.box, match.box, Similarity(recipe, own.box, match.box)));
    }
    drop.Add(loss, own.box.score);
  }
}

void DetectScorer::AddDrop(const Recipe& bound, const NamedTensors& expected, const NamedTensors& actual,
                           Mean& drop) const {
  Recipe recipe = bound;
  Detector(recipe).max_boxes = 3000;
  AddLosses(recipe, expected, actual, drop);
  AddLosses(recipe, actual, expected, drop);
}

int DetectScorer::CountClasses(const Recipe& bound, const Shape& output) const {
  const Head head = Detector(bound).head;
  if (head == Head::kEndToEnd) return 0;
  const int64_t fields = HasFieldsFirst(bound, bound.outputs.begin()->first) ? output[1] : output.back();
  return static_cast<int>(fields) - kBoxFields - Detector(bound).extras - (HasObjectness(head) ? 1 : 0);
}

DataSet DetectScorer::ReadDataSet(const std::filesystem::path& path, const Classes& classes) const {
  return ReadBoxLabels(path, classes, label_kind());
}

std::unique_ptr<Metric> DetectScorer::NewMetric(const Recipe& bound) const {
  return std::make_unique<CocoMap>(Detector(bound), std::vector{MatchingOfBoxes()});
}

}  // namespace assay
