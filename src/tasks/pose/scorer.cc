#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "tasks/detect/coco_map.h"
#include "tasks/pose/pose.h"

namespace assay {
namespace {

// COCO's measurements for people. Other skeletons get equal ones that add up to 1, as in Ultralytics.
std::vector<float> SigmasOf(const PoseSettings& pose) {
  if (!pose.sigmas.empty()) return pose.sigmas;
  if (pose.points != kCocoKeypoints) return std::vector(pose.points, 1 / static_cast<float>(pose.points));
  return {0.026F, 0.025F, 0.025F, 0.035F, 0.035F, 0.079F, 0.079F, 0.072F, 0.072F,
          0.062F, 0.062F, 0.107F, 0.107F, 0.087F, 0.087F, 0.089F, 0.089F};
}

bool HasNoKeypoints(const TrueBox& truth) {
  return std::ranges::none_of(truth.keypoints, [](const Keypoint& point) { return point.score > 0; });
}

// COCO's object keypoint similarity. Where no point is labelled, any place near the box is right.
double KeypointSimilarity(std::span<const float> sigmas, const Box& found, const TrueBox& truth) {
  constexpr double kFilledShare = 0.53;  // Of its box, by a person, where the labels state no area.
  const auto [left, top, right, bottom] = truth.xyxy;
  const float width = right - left;
  const float height = bottom - top;
  const double area =
      truth.area.value_or(kFilledShare * width * height) + std::numeric_limits<double>::epsilon();
  const bool has_none = HasNoKeypoints(truth);
  Mean mean;
  for (size_t i = 0; i < sigmas.size(); ++i) {
    const Keypoint& point = found.keypoints[i];
    Keypoint target = truth.keypoints[i];
    if (!has_none && target.score <= 0) continue;
    if (has_none)
      target = {std::max(left - width, std::min(point.x, right + width)),
                std::max(top - height, std::min(point.y, bottom + height))};
    const double squared = std::pow(double{point.x} - target.x, 2) + std::pow(double{point.y} - target.y, 2);
    mean.Add(std::exp(-squared / (8 * area * std::pow(double{sigmas[i]}, 2))));
  }
  return mean.value();
}

class PoseMap final : public CocoMap {
 public:
  explicit PoseMap(const Recipe& bound)
      : CocoMap(Detector(bound), {MatchingOfBoxes(),
                                  {"pose_map", std::bind_front(KeypointSimilarity, SigmasOf(Pose(bound))),
                                   kMostPeople, HasNoKeypoints}}),
        points_(Pose(bound).points) {}

 private:
  static constexpr int kMostPeople = 20;

  void Prepare(TrueBox& box, const Transform& /*transform*/) const override {
    if (box.keypoints.empty()) box.keypoints.assign(points_, {.score = 0});
    if (box.keypoints.size() == points_) return;
    ThrowInvalid("it has {} key points, but the engine gives {}: check that the labels are for this model",
                 box.keypoints.size(), points_);
  }

  size_t points_;
};

class PoseScorer final : public DetectScorer {
  ScoringTraits traits() const override {
    ScoringTraits traits = DetectScorer::traits();
    traits.results = "best hundred boxes and their key points";
    traits.data_formats = "a data.yaml with a kpt_shape, or COCO's JSON with keypoints";
    return traits;
  }

  LabelKind label_kind() const override { return LabelKind::kKeypoints; }

  std::vector<ExtraField> ExtraFields(const Recipe& bound, const NamedTensors& /*expected*/,
                                      double coordinate_scale) const override {
    std::vector<ExtraField> fields;
    for (int point = 0; point < Pose(bound).points; ++point) {
      fields.insert(fields.end(), 2, {"a key point's coordinate", coordinate_scale});
      if (Pose(bound).values == 3) fields.push_back({"a key point's score"});
    }
    return fields;
  }

  double Similarity(const Recipe& bound, const Box& a, const Box& b) const override {
    TrueBox truth = {.xyxy = a.xyxy, .keypoints = a.keypoints};
    for (Keypoint& point : truth.keypoints) point.score -= 0.5F;  // Only visible points would be labelled.
    return KeypointSimilarity(SigmasOf(Pose(bound)), b, truth);
  }

  std::unique_ptr<Metric> NewMetric(const Recipe& bound) const override {
    return std::make_unique<PoseMap>(bound);
  }
};

}  // namespace

std::shared_ptr<const TaskScorer> NewPoseScorer() { return std::make_shared<PoseScorer>(); }

}  // namespace assay
