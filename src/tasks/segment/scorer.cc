#include <numeric>

#include "base/error.h"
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
    return overlap.Dice();
  }

  void Finish(EvalReport& report, std::map<int, double>& /*by_class*/) const override {
    report.settings = "; at each picture's own size, averaged over foreground classes and then over pictures";
  }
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
