// The obb task: a detector whose rows end in an angle. The detector's decoder does the rotating.
#include <numbers>

#include "tasks/detect/coco_map.h"
#include "tasks/detect/heads.h"
#include "tasks/geometry.h"
#include "tasks/result.h"

namespace assay {
namespace {

class ObbRunner final : public DetectRunner {
  std::any ReadSettings(const Setting& top) const override {
    DetectSettings settings = ReadDerivedSettings(top);
    settings.extras = 1;
    settings.extras_name = "an angle";
    settings.is_rotated = true;
    return settings;
  }

  std::optional<std::string> CheckValues(const Recipe& bound, const NamedTensors& outputs) const override {
    // YOLO26 does not bound its angles, but they stay far below those in degrees.
    constexpr float kSurelyNoRadians = 20;
    if (auto problem = DetectRunner::CheckValues(bound, outputs)) return problem;
    const Range angles = RangeOfExtras(bound, outputs, 0, 1);
    if (angles.least >= -kSurelyNoRadians && angles.greatest <= kSurelyNoRadians) return std::nullopt;
    return Format(
        "the last field of '{}' runs from {:.4g} to {:.4g}, which is no angle in radians: check the recipe's "
        "task",
        bound.outputs.begin()->first, angles.least, angles.greatest);
  }

  void AddBoxJson(const Box& box, nlohmann::ordered_json& entry) const override {
    if (!box.rotated) return;
    for (const Point& corner : CornersOf(*box.rotated)) entry["polygon"].push_back(NumbersJson(corner));
    const auto [x, y, width, height, angle] = *box.rotated;
    entry["xywhr"] = NumbersJson(std::array{x, y, width, height, angle});
  }
};

double RotatedOverlap(const Box& found, const TrueBox& truth) {
  const std::vector<double>& outline = truth.outlines.at(0);
  std::array<Point, 4> corners{};
  for (size_t i = 0; i < outline.size(); ++i) corners.at(i / 2)[i % 2] = static_cast<float>(outline[i]);
  return OverlapOf(found.rotated.value_or(RotatedBox()), corners, truth.is_crowd);
}

class ObbScorer final : public DetectScorer {
  ScoringTraits traits() const override {
    ScoringTraits traits = DetectScorer::traits();
    traits.results = "best hundred oriented boxes";
    traits.data_formats =
        "a data.yaml or YOLO text files with four corners for each box, or COCO's JSON with those as "
        "outlines";
    return traits;
  }

  LabelKind label_kind() const override { return LabelKind::kRotated; }

  std::vector<ExtraField> ExtraFields(const Recipe& /*bound*/, const NamedTensors& /*expected*/,
                                      double /*coordinate_scale*/) const override {
    return {{"an angle", std::numbers::pi}};
  }

  // An aerial picture may hold hundreds of one class, so COCO's limit of 100 does not apply.
  std::unique_ptr<Metric> NewMetric(const Recipe& bound) const override {
    return std::make_unique<CocoMap>(Detector(bound),
                                     std::vector{Matching{"map", RotatedOverlap, INT32_MAX}});
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): list.cc declares it.
TaskParts ObbTask() { return {std::make_shared<ObbRunner>(), std::make_shared<ObbScorer>()}; }

}  // namespace assay
