#include "tasks/detect/coco_map.h"

#include "base/error.h"
#include "base/text.h"
#include "tasks/geometry.h"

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

}  // namespace

Matching MatchingOfBoxes() {
  return {"map",
          [](const Box& found, const TrueBox& box) { return OverlapOf(found.xyxy, box.xyxy, box.is_crowd); }};
}

double CocoMap::Score(const Labelled& truth, const Result& result) {
  std::vector<TrueBox> boxes = truth.boxes;
  const std::array<float, 2> scales = ScalesOf(truth, result.transform);
  for (TrueBox& box : boxes) {
    Scale(box, scales);
    WithContext(Format("a label of '{}'", truth.picture.string()), [&] { Prepare(box, result.transform); });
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

std::array<float, 2> CocoMap::ScalesOf(const Labelled& truth, const Transform& transform) {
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
  const std::string method = NeedsSuppression(settings_.head)
                                 ? Format("best class only, suppression at IoU {}", settings_.iou)
                                 : "no suppression";
  report.settings =
      Format("; COCO mAP{}, with {}, at most {} boxes",
             std::string_view(settings_.is_rotated ? " by rotated IoU" : ""), method, settings_.max_boxes);
}

}  // namespace assay
