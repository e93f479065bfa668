#include <numeric>

#include "base/error.h"
#include "tasks/class_tally.h"
#include "tasks/segment/segment.h"

namespace assay {
namespace {

class MeanOverlap final : public Metric {
  double Score(const Labelled& truth, const Result& result) override {
    const Mask mask = ReadMask(truth, result.mask.class_count);
    if (mask.width != result.mask.width || mask.height != result.mask.height) {
      ThrowInvalid("'{}' is {}x{}, but its picture is {}x{}: save the mask at the picture's size",
                   truth.mask.string(), mask.height, mask.width, result.mask.height, result.mask.width);
    }
    const MaskOverlap overlap(mask, result.mask);
    metrics_["dice"].Add(overlap.Dice());
    metrics_["iou"].Add(overlap.Iou());
    for (const auto& [index, dice] : overlap.dice_by_class()) by_class_[index].Add(dice);
    CountPixels(mask, result.mask);
    return overlap.Dice();
  }

  void CountPixels(const Mask& truth, const Mask& found) {
    const int classes = found.class_count;
    std::vector<int64_t> counts(static_cast<size_t>(classes) * classes);
    for (size_t i = 0; i < truth.classes.size(); ++i) {
      if (truth.classes[i] < classes) ++counts[(truth.classes[i] * classes) + found.classes[i]];
    }
    for (int cell = 0; cell < std::ssize(counts); ++cell) {
      if (counts[cell] > 0) tally_.confusion[{cell / classes, cell % classes}] += counts[cell];
    }
  }

  Illustration Illustrate(const Labelled& truth, const Result& result, const Picture& picture,
                          std::span<const std::string> /*labels*/) const override {
    Result right = {.task = result.task, .mask = ReadMask(truth, result.mask.class_count)};
    for (uint8_t& index : right.mask.classes) {
      if (index >= result.mask.class_count) index = 0;
    }
    return {DrawResult(picture, right), DrawResult(picture, result)};
  }

  void Finish(EvalReport& report, std::map<int, double>& by_class) const override {
    report.settings = "; at each picture's own size, averaged over foreground classes and then over pictures";
    ExplainClasses(tally_, by_class, CountedResults::kAll, report);
    report.class_metric = "dice";
    report.class_unit = "pixels";
    report.class_settings = report.confusion_settings = "over the pixels of all pictures";
  }

  ClassTally tally_;
};

class SegmentScorer final : public TaskScorer {
  ScoringTraits traits() const override {
    return {.results = "masks",
            .sample_score = "Dice",
            .data_formats = "a NAME_mask file for each picture, or files of the same names in masks/",
            .fp16_distance = 5e-3};
  }

  // The fraction of pixels whose class differs.
  Distance Compare(const Recipe& bound, const NamedTensors& expected,
                   const NamedTensors& actual) const override {
    const std::vector<uint8_t> right = DecodeAtInputSize(bound, expected).mask.classes;
    const std::vector<uint8_t> found = DecodeAtInputSize(bound, actual).mask.classes;
    const double share =
        std::inner_product(right.begin(), right.end(), found.begin(), 0.0, std::plus(), std::not_equal_to()) /
        static_cast<double>(right.size());
    return {share, Format("{:.2f}% of the mask's pixels have another class", 100 * share)};
  }

  void AddDrop(const Recipe& bound, const NamedTensors& expected, const NamedTensors& actual,
               Mean& drop) const override {
    drop.Add(
        1 -
        MaskOverlap(DecodeAtInputSize(bound, expected).mask, DecodeAtInputSize(bound, actual).mask).Dice());
  }

  int CountClasses(const Recipe& /*bound*/, const Shape& /*output*/) const override { return 0; }
  DataSet ReadDataSet(const std::filesystem::path& path, const Classes& classes) const override {
    return ReadMaskLabels(path, classes);
  }
  std::unique_ptr<Metric> NewMetric(const Recipe& /*bound*/) const override {
    return std::make_unique<MeanOverlap>();
  }
};

}  // namespace

std::shared_ptr<const TaskScorer> NewSegmentScorer() { return std::make_shared<SegmentScorer>(); }

}  // namespace assay
