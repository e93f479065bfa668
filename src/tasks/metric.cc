#include "tasks/metric.h"

#include <algorithm>

#include "base/error.h"
#include "tasks/segment/mask_overlap.h"
#include "tasks/scores.h"

namespace assay {
namespace {

double MeanOf(const std::map<int, double>& scores) {
  double mean = 0;
  for (const auto& [index, score] : scores) mean += score / static_cast<double>(scores.size());
  return mean;
}

std::vector<NamedScore> Worst(std::vector<NamedScore> scores) {
  constexpr size_t kListed = 5;
  std::ranges::stable_sort(scores, {}, &NamedScore::score);
  scores.resize(std::min(scores.size(), kListed));
  return scores;
}

}  // namespace

RunOptions Scorer::options() const {
  return {.top = kAllClasses,
          .confidence = task_ == Task::kDetect ? std::optional(kEvalConfidence) : std::nullopt};
}

double Scorer::Add(const Labelled& truth, const Result& result) {
  const double score = task_ == Task::kClassify ? AddClass(truth, result)
                       : task_ == Task::kDetect ? AddBoxes(truth, result)
                                                : AddMask(truth, result);
  samples_.push_back({truth.picture, score});
  return score;
}

double Scorer::AddClass(const Labelled& truth, const Result& result) {
  const auto right = std::ranges::find(result.classes, truth.index, &ClassScore::index);
  if (right == result.classes.end())
    ThrowInvalid("'{}' has the class {}, which the engine lacks: check the labels", truth.picture.string(),
                 truth.index);
  const auto rank = right - result.classes.begin();
  metrics_["top1"].Add(rank == 0 ? 1 : 0);
  metrics_["top5"].Add(rank < 5 ? 1 : 0);
  by_class_[truth.index].Add(rank == 0 ? 1 : 0);
  ++offsets_[result.classes[0].index - truth.index];
  return right->score;
}

double Scorer::AddBoxes(const Labelled& truth, const Result& result) {
  std::vector<TrueBox> boxes = truth.boxes;
  for (TrueBox& box : boxes) {
    for (size_t i = 0; truth.has_fractions && i < box.xyxy.size(); ++i)
      box.xyxy[i] *=
          static_cast<float>(i % 2 == 0 ? result.transform.picture_width : result.transform.picture_height);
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

double Scorer::AddMask(const Labelled& truth, const Result& result) {
  const Mask mask = ReadMask(truth.mask, result.mask.class_count);
  if (mask.width != result.mask.width || mask.height != result.mask.height) {
    ThrowInvalid("'{}' is {}x{}, but its picture is {}x{}: save the mask at the picture's size",
                 truth.mask.string(), mask.height, mask.width, result.mask.height, result.mask.width);
  }
  const MaskOverlap overlap(mask, result.mask);
  metrics_["dice"].Add(overlap.Dice());
  metrics_["iou"].Add(overlap.Iou());
  for (const auto& [index, dice] : overlap.dice_by_class()) by_class_[index].Add(dice);
  return overlap.Dice();
}

EvalReport Scorer::Report() const {
  EvalReport report = {.samples = static_cast<int>(samples_.size()), .worst_samples = Worst(samples_)};
  for (const auto& [name, mean] : metrics_) report.metrics[name] = mean.value();
  std::map<int, double> by_class = precision_.ByClass();
  if (task_ == Task::kDetect)
    report.metrics = {{"map", MeanOf(by_class)}, {"map50", MeanOf(precision_.ByClass(1))}};
  for (const auto& [index, mean] : by_class_) by_class[index] = mean.value();
  for (const auto& [index, score] : by_class)
    report.worst_classes.push_back({LabelOf(classes_.labels, index), score});
  report.worst_classes = Worst(report.worst_classes);

  int all = 0;
  for (const auto& [offset, count] : offsets_) all += count;
  for (const int offset : {-1, 1}) {
    const int shifted = offsets_.contains(offset) ? offsets_.at(offset) : 0;
    if (shifted < 3 || 3 * shifted < all || shifted <= 3 * (offsets_.contains(0) ? offsets_.at(0) : 0))
      continue;
    report.warnings.push_back(
        Format("in {} cases of {}, the engine's class is one {} the label: the classes are probably off by "
               "one, as when only one "
               "side counts a background",
               shifted, all, offset > 0 ? "above" : "below"));
  }
  return report;
}

}  // namespace assay
