#include "tasks/detect/coco_map.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "tasks/detect/confusion.h"
#include "tasks/detect/draw.h"
#include "tasks/geometry.h"
#include "tasks/scores.h"

namespace assay {
namespace {

double MeanOf(const std::map<int, double>& scores) {
  double mean = 0;
  for (const auto& [index, score] : scores) mean += score / static_cast<double>(scores.size());
  return mean;
}

void Scale(TrueBox& box, std::array<float, 2> scales) {
  for (size_t i = 0; i < box.xyxy.size(); ++i) box.xyxy[i] *= scales[i % 2];
  for (std::vector<double>& outline : box.outlines) {
    for (size_t i = 0; i < outline.size(); ++i) outline[i] *= scales[i % 2];
  }
  for (Keypoint& point : box.keypoints) point = {point.x * scales[0], point.y * scales[1], point.score};
  if (box.area) *box.area *= double{scales[0]} * scales[1];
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
  return {static_cast<float>(own.width) / static_cast<float>(stated.width),
          static_cast<float>(own.height) / static_cast<float>(stated.height)};
}

Box BoxToDraw(const TrueBox& label, std::span<const std::string> labels, bool is_rotated) {
  Box box = {label.index, LabelOf(labels, label.index), kNoScore, label.xyxy, label.mask, label.keypoints};
  if (!is_rotated) return box;
  const std::vector<double>& corners = label.outlines.at(0);
  const auto at = [&](size_t i) { return static_cast<float>(corners.at(i)); };
  box.rotated = {(at(0) + at(4)) / 2, (at(1) + at(5)) / 2, std::hypot(at(2) - at(0), at(3) - at(1)),
                 std::hypot(at(4) - at(2), at(5) - at(3)), std::atan2(at(3) - at(1), at(2) - at(0))};
  return box;
}

// "2 found, 1 missed"
std::string DescribePairs(std::span<const std::pair<int, int>> pairs) {
  std::array<int, 4> counts{};
  for (const auto& [label, found] : pairs)
    ++counts[label == found ? 0 : found == kNoClass ? 1 : label == kNoClass ? 2 : 3];
  std::vector<std::string> parts;
  for (size_t i = 0; const std::string_view outcome : {"found", "missed", "extra", "of the wrong class"}) {
    if (const int count = counts[i++]; count > 0) parts.push_back(Format("{} {}", count, outcome));
  }
  return Join(parts, ", ");
}

}  // namespace

Matching MatchingOfBoxes() {
  return {"map",
          [](const Box& found, const TrueBox& box) { return OverlapOf(found.xyxy, box.xyxy, box.is_crowd); }};
}

std::vector<TrueBox> CocoMap::PreparedLabels(const Labelled& truth, const Transform& transform) const {
  std::vector<TrueBox> boxes = truth.boxes;
  const std::array<float, 2> scales = ScalesOf(truth, transform);
  for (TrueBox& box : boxes) {
    Scale(box, scales);
    WithContext(Format("a label of '{}'", truth.picture.string()), [&] { Prepare(box, transform); });
  }
  return boxes;
}

double CocoMap::Score(const Labelled& truth, const Result& result) {
  const std::vector<TrueBox> boxes = PreparedLabels(truth, result.transform);
  if (!truth.has_fractions && ScalesOf(truth, result.transform) != std::array{1.0F, 1.0F}) ++resized_;
  for (const auto& cell : PairWithLabels(result.boxes, boxes, matchings_.back(), settings_.confidence))
    ++tally_.confusion[cell];
  for (const TrueBox& box : boxes) {
    for (const Box& found : result.boxes) {
      if (found.score > 0.25F && OverlapOf(found.xyxy, box.xyxy) > 0.7) ++offsets_[found.index - box.index];
    }
  }
  AveragePrecision own;
  for (size_t i = 0; i < matchings_.size(); ++i) {
    own = AveragePrecision(result.boxes, boxes, matchings_[i]);
    precisions_[i].Add(own);
  }
  const std::map<int, double> scores = own.ByClass();
  return scores.empty() ? 1 - (result.boxes.empty() ? 0 : result.boxes[0].score) : MeanOf(scores);
}

bool CocoMap::IsPerfect(const Labelled& truth, const Result& result, double score) const {
  if (std::ranges::any_of(truth.boxes, [&](const TrueBox& box) { return matchings_.back().Counts(box); }))
    return IsPerfectScore(score);
  return result.boxes.empty() || result.boxes[0].score <= settings_.confidence;
}

Illustration CocoMap::Illustrate(const Labelled& truth, const Result& result, const Picture& picture,
                                 std::span<const std::string> labels) const {
  const std::vector<TrueBox> boxes = PreparedLabels(truth, result.transform);
  Result right = {.task = result.task};
  for (const TrueBox& box : boxes) {
    if (matchings_.back().Counts(box)) right.boxes.push_back(BoxToDraw(box, labels, settings_.is_rotated));
  }
  Result shown = result;
  std::erase_if(shown.boxes, [&](const Box& box) { return box.score <= settings_.confidence; });
  return {DrawResult(picture, right), DrawResult(picture, shown),
          DescribePairs(PairWithLabels(shown.boxes, boxes, matchings_.back(), 0))};
}

void CocoMap::Finish(EvalReport& report, std::map<int, double>& by_class) const {
  if (resized_ > 0)
    report.warnings.push_back(
        Format("the labels state another size for {}, so their boxes were scaled to the size in the file",
               Counted(resized_, "picture")));
  for (size_t i = 0; i < matchings_.size(); ++i) {
    by_class = precisions_[i].ByClass();
    report.metrics[matchings_[i].metric] = MeanOf(by_class);
    report.metrics[matchings_[i].metric + "50"] = MeanOf(precisions_[i].ByClass(1));
  }
  ExplainClasses({tally_.confusion, precisions_.back().Guesses()}, by_class,
                 CountedResults::kAtBestConfidence, report);
  report.class_metric = matchings_.back().metric;
  report.class_unit = "objects";
  report.class_settings = "at an overlap of 0.5";
  if (report.best_confidence)
    report.class_settings +=
        Format(", above a confidence of {}, which gives the best mean F1", *report.best_confidence);
  report.confusion_settings =
      Format("at an overlap of 0.5, above the recipe's confidence of {}", settings_.confidence);
  const std::string method = NeedsSuppression(settings_.head)
                                 ? Format("best class only, suppression at IoU {}", settings_.iou)
                                 : "no suppression";
  report.settings =
      Format("; COCO mAP{}, with {}, at most {} boxes",
             std::string_view(settings_.is_rotated ? " by rotated IoU" : ""), method, settings_.max_boxes);
}

}  // namespace assay
