#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/operations.h"
#include "base/text.h"
#include "tasks/detect/average_precision.h"
#include "tasks/detect/heads.h"
#include "tasks/scores.h"

namespace assay {
namespace {

constexpr float kEvalConfidence = 0.001F;

// Every box that the head proposes, before any threshold or suppression.
class Proposals {
 public:
  Proposals(const Recipe& recipe, const NamedTensors& outputs)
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

Distance CandidateDistance(const Recipe& recipe, const Proposals& expected, int64_t one,
                           const Proposals& actual, int64_t other, Scales scales) {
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

// Among the best hundred boxes of either side, whatever their score: the largest difference of a score,
// divided by the best score, or of a coordinate, divided by the input's size.
Distance BoxDistance(const Recipe& recipe, const NamedTensors& expected_outputs,
                     const NamedTensors& actual_outputs) {
  constexpr int64_t kCandidates = 100;
  constexpr float kLeastScoreScale = 0.01F;
  const Proposals expected(recipe, expected_outputs);
  const Proposals actual(recipe, actual_outputs);
  auto chosen = expected.Best(kCandidates);
  if (chosen.empty()) return {};
  const bool in_pixels =
      Detector(recipe).head != Head::kYoloX && std::ranges::none_of(recipe.outputs, [](const auto& entry) {
        return entry.second.units == Units::kFractions;
      });
  const Scales scales = {std::max(chosen[0].first, kLeastScoreScale),
                         in_pixels ? std::max(InputSize(recipe).height, InputSize(recipe).width) : 1.0};

  // A head that sorts its boxes may list near ties in any order. In any other, a row is an anchor.
  const bool is_sorted = Detector(recipe).head == Head::kEndToEnd;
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

// Each box that one side keeps is matched with the most similar of the other side's, and weighted by its
// score.
void AddBoxLosses(const Result& kept, const Result& candidates, Mean& mean) {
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
    mean.Add(loss, box.score);
  }
}

double MeanOf(const std::map<int, double>& scores) {
  double mean = 0;
  for (const auto& [index, score] : scores) mean += score / static_cast<double>(scores.size());
  return mean;
}

class CocoMap final : public Metric {
 public:
  explicit CocoMap(const DetectSettings& settings) : settings_(settings) {}

 private:
  double Score(const Labelled& truth, const Result& result) override {
    std::vector<TrueBox> boxes = truth.boxes;
    const std::array<float, 2> scales = ScalesOf(truth, result.transform);
    for (TrueBox& box : boxes) {
      for (size_t i = 0; i < box.xyxy.size(); ++i) box.xyxy[i] *= scales[i % 2];
      for (const Box& found : result.boxes) {
        if (found.score > 0.25F && OverlapOf(found.xyxy, box.xyxy) > 0.7) ++offsets_[found.index - box.index];
      }
    }
    precision_.Add(result.boxes, boxes);
    AveragePrecision own;
    own.Add(result.boxes, boxes);
    const std::map<int, double> scores = own.ByClass();
    return scores.empty() ? 1 - (result.boxes.empty() ? 0 : result.boxes[0].score) : MeanOf(scores);
  }

  // Returns what turns the labels' x and y into the picture's pixels.
  std::array<float, 2> ScalesOf(const Labelled& truth, const Transform& transform) {
    const Size own = {.height = transform.picture_height, .width = transform.picture_width};
    const Size stated = truth.has_fractions ? Size{1, 1} : truth.labelled_size;
    if (stated == own || stated.height == 0 || stated.width == 0) return {1, 1};
    if (stated.height == own.width && stated.width == own.height) {
      ThrowInvalid(
          "'{}' is {} wide and {} high when upright, but its labels have those swapped, as if drawn without "
          "its EXIF orientation: remove that orientation, or label it again",
          truth.picture.string(), own.width, own.height);
    }
    if (!truth.has_fractions) ++resized_;
    return {static_cast<float>(own.width) / static_cast<float>(stated.width),
            static_cast<float>(own.height) / static_cast<float>(stated.height)};
  }

  void Finish(EvalReport& report, std::map<int, double>& by_class) const override {
    if (resized_ > 0)
      report.warnings.push_back(
          Format("the labels state another size for {}, so their boxes were scaled to the size in the file",
                 Counted(resized_, "picture")));
    by_class = precision_.ByClass();
    report.metrics = {{"map", MeanOf(by_class)}, {"map50", MeanOf(precision_.ByClass(1))}};
    report.settings =
        Format("; COCO mAP, with confidence {}, best class only, suppression at IoU {}, at most {} boxes",
               kEvalConfidence, settings_.iou, settings_.max_boxes);
  }

  DetectSettings settings_;
  AveragePrecision precision_;
  int resized_ = 0;
};

class DetectScorer final : public TaskScorer {
  ScoringTraits traits() const override {
    return {.results = "best hundred boxes",
            .sample_score = "a picture's mAP",
            .data_formats = "a data.yaml, YOLO text files in labels/ or beside the pictures, or COCO's JSON",
            .options = {.confidence = kEvalConfidence}};
  }

  Distance Compare(const Recipe& bound, const NamedTensors& expected,
                   const NamedTensors& actual) const override {
    // Decoding refuses wrong shapes, and values that are not finite.
    for (const NamedTensors* outputs : {&expected, &actual}) DecodeAtInputSize(bound, *outputs);
    return BoxDistance(bound, expected, actual);
  }

  void AddDrop(const Recipe& bound, const NamedTensors& expected, const NamedTensors& actual,
               Mean& drop) const override {
    Recipe recipe = bound;
    Detector(recipe).max_boxes = 3000;
    const RunOptions kept = {.confidence = 0.1F};
    const RunOptions all = {.confidence = 0.01F, .iou = 1};
    AddBoxLosses(DecodeAtInputSize(recipe, expected, kept), DecodeAtInputSize(recipe, actual, all), drop);
    AddBoxLosses(DecodeAtInputSize(recipe, actual, kept), DecodeAtInputSize(recipe, expected, all), drop);
  }

  int CountClasses(const Recipe& bound, const Shape& output) const override {
    const Head head = Detector(bound).head;
    if (head == Head::kYoloV8) return static_cast<int>(std::min(output[1], output.back())) - kBoxFields;
    return head == Head::kYoloV5 || head == Head::kYoloX ? static_cast<int>(output.back()) - kBoxFields - 1
                                                         : 0;
  }

  DataSet ReadDataSet(const std::filesystem::path& path, const Classes& classes) const override {
    const DataSet set = ReadYoloLabels(path, classes);
    return set.items.empty() ? ReadCocoLabels(path, classes) : set;
  }

  std::unique_ptr<Metric> NewMetric(const Recipe& bound) const override {
    return std::make_unique<CocoMap>(Detector(bound));
  }
};

}  // namespace

std::shared_ptr<const TaskScorer> NewDetectScorer() { return std::make_shared<DetectScorer>(); }

}  // namespace assay
