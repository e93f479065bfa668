#include <ranges>

#include "tasks/detect/draw.h"
#include "tasks/detect/heads.h"
#include "tasks/geometry.h"
#include "tasks/keys.h"
#include "tasks/pose/pose.h"
#include "tasks/result.h"

namespace assay {
namespace {

// COCO's points are the nose, and then the left and the right eye, ear, shoulder, elbow, wrist, hip, knee and
// ankle.
constexpr auto kCocoLimbs = std::to_array<std::array<size_t, 2>>({{0, 1},
                                                                  {0, 2},
                                                                  {1, 2},
                                                                  {1, 3},
                                                                  {2, 4},
                                                                  {3, 5},
                                                                  {4, 6},
                                                                  {5, 6},
                                                                  {5, 7},
                                                                  {6, 8},
                                                                  {7, 9},
                                                                  {8, 10},
                                                                  {5, 11},
                                                                  {6, 12},
                                                                  {11, 12},
                                                                  {11, 13},
                                                                  {12, 14},
                                                                  {13, 15},
                                                                  {14, 16}});

// The face, the left side and the right side differ, so that a swap shows.
Rgb ColorOfCocoPoint(size_t point) {
  constexpr size_t kFacePoints = 5;
  if (point < kFacePoints) return {60, 230, 60};
  return point % 2 == 1 ? Rgb{255, 150, 30} : Rgb{40, 170, 255};
}

void DrawKeypoints(const Box& box, Picture& picture) {
  constexpr float kVisible = 0.5F;
  const auto thickness = static_cast<float>(LineThickness(picture));
  const std::vector<Keypoint>& points = box.keypoints;
  const bool is_person = points.size() == kCocoKeypoints;
  const auto draw = [&](size_t from, size_t to, float width) {
    if (points[from].score < kVisible || points[to].score < kVisible) return;
    DrawLine({points[from].x, points[from].y}, {points[to].x, points[to].y}, width,
             is_person ? ColorOfCocoPoint(to) : ColorOfClass(static_cast<int>(to)), picture);
  };
  for (const auto& [from, to] : std::span(kCocoLimbs).first(is_person ? kCocoLimbs.size() : 0))
    draw(from, to, thickness);
  for (size_t i = 0; i < points.size(); ++i) draw(i, i, 3 * thickness);
}

class PoseRunner final : public DetectRunner {
  RecipeKeys keys() const override {
    RecipeKeys keys = DetectRunner::keys();
    keys.top.insert(keys.top.end(), {"keypoints", "sigmas"});
    return keys;
  }

  std::any ReadSettings(const Setting& top) const override {
    constexpr int kMostPoints = 10000;
    PoseSettings pose;
    if (const Setting shape = top["keypoints"]) {
      const std::vector<Setting> items = shape.Items();
      if (items.size() != 2) shape.Need("[POINTS, 2] or [POINTS, 3]");
      pose = {items[0].Whole(1, kMostPoints), items[1].Whole(2, 3)};
    }
    if (const Setting sigmas = top["sigmas"]) {
      pose.sigmas = sigmas.Numbers(&Setting::Positive);
      if (std::ssize(pose.sigmas) != pose.points)
        sigmas.Need(Format("a number for each of the {} key points", pose.points));
    }
    DetectSettings settings = ReadDerivedSettings(top);
    settings.extras = pose.points * pose.values;
    settings.extras_name =
        Format("the {} values of keypoints = [{}, {}]", settings.extras, pose.points, pose.values);
    settings.own = pose;
    return settings;
  }

  std::string FormatSettings(const Recipe& recipe) const override {
    const auto& [points, values, sigmas] = Pose(recipe);
    return DetectRunner::FormatSettings(recipe) + Format("keypoints = [{}, {}]\n", points, values) +
           NumberLine("sigmas", sigmas);
  }

  bool Complete(const Recipe& bound, const NamedTensors& /*outputs*/, const Transform& transform,
                Detection& detection) const override {
    const auto& [name, output] = *bound.outputs.begin();
    const Point unit = UnitOf(bound, name, transform);
    const std::vector<float>& extras = detection.extras;
    for (size_t i = 0; i < extras.size(); i += Pose(bound).values) {
      const auto [x, y] = WithinPicture({extras[i] * unit[0], extras[i + 1] * unit[1]}, transform);
      Keypoint& point = detection.box.keypoints.emplace_back(x, y);
      if (Pose(bound).values == 3)
        point.score = output.values == Values::kLogits ? Sigmoid(extras[i + 2]) : extras[i + 2];
    }
    return true;
  }

  std::optional<std::string> CheckValues(const Recipe& bound, const NamedTensors& outputs) const override {
    if (auto problem = DetectRunner::CheckValues(bound, outputs)) return problem;
    const auto& [name, output] = *bound.outputs.begin();
    const auto problem = [&](std::string_view what, Range range) {
      return Format(
          "read as {}, '{}' has {} from {:.4g} to {:.4g}: check the recipe's keypoints, and its task",
          Detector(bound).extras_name, name, what, range.least, range.greatest);
    };
    const int values = Pose(bound).values;
    if (values == 3 && output.values == Values::kProbabilities) {
      const Range scores = RangeOfExtras(bound, outputs, 2, values);
      if (CheckProbabilities(name, scores)) return problem("scores", scores);
    }
    // Anchors cover the whole input, so each coordinate must reach beyond what a probability can.
    if (output.units == Units::kFractions || !NeedsSuppression(Detector(bound).head)) return std::nullopt;
    for (int field = 0; field < Detector(bound).extras; ++field) {
      const Range range = RangeOfExtras(bound, outputs, field, Detector(bound).extras);
      if (field % values < 2 && range.least >= 0 && range.greatest <= 1)
        return problem("a coordinate that runs only", range);
    }
    return std::nullopt;
  }

  void Draw(const Result& result, Picture& picture) const override {
    DrawOutlines(result.boxes, picture);
    for (const Box& box : std::views::reverse(result.boxes)) DrawKeypoints(box, picture);
    DrawLabels(result.boxes, picture);
  }

  void AddBoxJson(const Box& box, nlohmann::ordered_json& entry) const override {
    for (const auto& [x, y, score] : box.keypoints)
      entry["keypoints"].push_back(NumbersJson(std::array{x, y, score}));
  }
};

}  // namespace

TaskParts PoseTask() { return {std::make_shared<PoseRunner>(), NewPoseScorer()}; }

}  // namespace assay
