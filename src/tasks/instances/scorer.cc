#include <algorithm>

#include "base/difference.h"
#include "base/error.h"
#include "media/run_lengths.h"
#include "tasks/detect/coco_map.h"
#include "tasks/detect/heads.h"
#include "tasks/instances/instances.h"

namespace assay {
namespace {

double InstanceOverlap(const Box& found, const TrueBox& truth) {
  return OverlapOf(found.mask, truth.mask, truth.is_crowd);
}

class MaskMap final : public CocoMap {
 public:
  explicit MaskMap(const Recipe& bound)
      : CocoMap(Detector(bound), {MatchingOfBoxes(), {"mask_map", InstanceOverlap}}) {}

 private:
  void Prepare(TrueBox& box, const Transform& transform) const override {
    if (!box.outlines.empty())
      box.mask = FillOutlines(box.outlines, transform.picture_width, transform.picture_height);
    if (box.mask.width == transform.picture_width && box.mask.height == transform.picture_height) return;
    ThrowInvalid("its mask is {}x{}, but the picture is {}x{}: save the masks at the pictures' size",
                 box.mask.height, box.mask.width, transform.picture_height, transform.picture_width);
  }
};

class InstancesScorer final : public DetectScorer {
  ScoringTraits traits() const override {
    ScoringTraits traits = DetectScorer::traits();
    traits.results = "best hundred boxes and their masks";
    traits.data_formats = "a data.yaml or YOLO text files with outlines, or COCO's JSON with segmentations";
    return traits;
  }

  LabelKind label_kind() const override { return LabelKind::kOutlines; }

  // A mask is linear in its coefficients and in the prototypes, so each is judged against its own peak.
  std::vector<ExtraField> ExtraFields(const Recipe& bound, const NamedTensors& expected,
                                      double /*coordinate_scale*/) const override {
    const Range range = RangeOfExtras(bound, expected, 0, 1);
    return std::vector<ExtraField>(Detector(bound).extras,
                                   {"a mask coefficient", std::max({-range.least, range.greatest, 1e-6F})});
  }

  Distance Compare(const Recipe& bound, const NamedTensors& expected,
                   const NamedTensors& actual) const override {
    const Distance boxes = DetectScorer::Compare(bound, expected, actual);
    const std::string& name = PrototypesName(bound);
    const double share =
        LargestDifference(expected.at(name), actual.at(name)) / std::max(PeakOf(expected.at(name)), 1e-6);
    return share <= boxes.value
               ? boxes
               : Distance{share, Format("the prototypes differ by {:.2g} of their peak", share)};
  }

  double Similarity(const Recipe& /*bound*/, const Box& a, const Box& b) const override {
    return OverlapOf(a.mask, b.mask);
  }

  std::unique_ptr<Metric> NewMetric(const Recipe& bound) const override {
    return std::make_unique<MaskMap>(bound);
  }
};

}  // namespace

std::shared_ptr<const TaskScorer> NewInstancesScorer() { return std::make_shared<InstancesScorer>(); }

}  // namespace assay
