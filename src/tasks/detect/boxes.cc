#include "tasks/detect/heads.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "tasks/geometry.h"
#include "tasks/scores.h"

namespace assay {
namespace {

using Corners = std::array<float, 4>;

constexpr size_t kMostCandidates = 30000;  // Bounds the time that suppression can take.

struct Candidate {
  int64_t anchor = 0;
  int index = 0;
  float score = 0;
};

// Most anchors are background, so each is first judged by its highest score alone. The inner loop
// runs along memory.
std::vector<float> HighestScores(const AnchorTable& scores) {
  std::vector<float> highest(scores.anchors, -INFINITY);
  if (scores.anchor_step == 1) {
    for (int64_t field = 0; field < scores.fields; ++field) {
      const float* row = scores.data + field * scores.field_step;
      for (int64_t anchor = 0; anchor < scores.anchors; ++anchor)
        highest[anchor] = std::max(highest[anchor], row[anchor]);
    }
    return highest;
  }
  for (int64_t anchor = 0; anchor < scores.anchors; ++anchor) {
    highest[anchor] = std::ranges::max(std::span(scores.data + anchor * scores.anchor_step, scores.fields));
  }
  return highest;
}

std::vector<Candidate> FindCandidates(const Recipe& bound, const HeadOutputs& head,
                                      const RunOptions& options) {
  const float confidence = options.confidence.value_or(Detector(bound).confidence);
  OutputRecipe output = bound.outputs.at(head.scores_name);
  const Head kind = Detector(bound).head;
  // As in transformers, such a query gives a box for each of its classes.
  const bool takes_every_class = kind == Head::kDetr && output.multi_label && output.role == Role::kScores;
  if (kind != Head::kCorners && kind != Head::kDetr)
    output.multi_label = true;  // YOLO's classes are independent.
  const bool logits = output.values == Values::kLogits;
  const bool has_objectness = head.objectness.fields > 0;
  const std::vector<float> highest =
      logits || has_objectness ? std::vector<float>() : HighestScores(head.scores);

  std::vector<Candidate> candidates;
  std::vector<float> scores(head.scores.fields);
  for (int64_t anchor = 0; anchor < head.scores.anchors; ++anchor) {
    if (!highest.empty() && highest[anchor] <= confidence) continue;
    float objectness = 1;
    if (has_objectness)
      objectness = logits ? Sigmoid(head.objectness.at(anchor, 0)) : head.objectness.at(anchor, 0);
    if (objectness <= confidence) continue;

    for (int64_t field = 0; field < head.scores.fields; ++field)
      scores[field] = head.scores.at(anchor, field);
    ToProbabilities(output, scores);
    Candidate best = {.anchor = anchor, .index = -1, .score = confidence};
    for (int field = 0; field < head.scores.fields; ++field) {
      const int index = head.indices.fields > 0 ? static_cast<int>(head.indices.at(anchor, 0)) : field;
      if (index == output.background || objectness * scores[field] <= best.score) continue;
      (takes_every_class ? candidates.emplace_back() : best) =
          Candidate{anchor, index, objectness * scores[field]};
    }
    if (best.index >= 0) candidates.push_back(best);
  }
  if (!options.classes.empty())
    std::erase_if(candidates,
                  [&](const Candidate& one) { return std::ranges::count(options.classes, one.index) == 0; });
  std::ranges::stable_sort(candidates, std::ranges::greater(), &Candidate::score);
  candidates.resize(std::min(candidates.size(), kMostCandidates));
  return candidates;
}

// From YOLOX's offsets and log sizes to a centre and a size in pixels.
Corners FromGrid(Corners raw, int64_t anchor, std::span<const int> strides, Size input) {
  for (const int stride : strides) {
    const int64_t columns = (input.width + stride - 1) / stride;
    const int64_t cells = columns * ((input.height + stride - 1) / stride);
    if (anchor >= cells) {
      anchor -= cells;
      continue;
    }
    const auto step = static_cast<float>(stride);
    const int64_t row = anchor / columns;
    return {(raw[0] + static_cast<float>(anchor % columns)) * step, (raw[1] + static_cast<float>(row)) * step,
            std::exp(raw[2]) * step, std::exp(raw[3]) * step};
  }
  ThrowInvalid("the yolox head has more anchors than a {}x{} input has places: check the head and the size",
               input.height, input.width);
}

// Reads boxes as corners in the network's pixels, before any rotation.
class BoxReader {
 public:
  BoxReader(const Recipe& bound, const HeadOutputs& head, const Transform& transform)
      : head_(Detector(bound).head),
        has_centers_(HasCenters(bound, head.boxes_name)),
        unit_(UnitOf(bound, head.boxes_name, transform)),
        boxes_(head.boxes),
        input_{.height = transform.network_height, .width = transform.network_width},
        strides_(PyramidStrides(head.boxes.anchors, input_)) {
    if (HasFeed(bound, Feed::kPictureMask) && bound.outputs.at(head.boxes_name).units == Units::kFractions)
      origin_ = {static_cast<float>(transform.offset_x), static_cast<float>(transform.offset_y)};
  }

  Corners At(int64_t anchor) const {
    Corners box = {boxes_.at(anchor, 0), boxes_.at(anchor, 1), boxes_.at(anchor, 2), boxes_.at(anchor, 3)};
    if (head_ == Head::kYoloX) box = FromGrid(box, anchor, strides_, input_);
    for (size_t i = 0; i < box.size(); ++i) box[i] *= unit_[i % 2];
    if (has_centers_)
      box = {box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2, box[1] + box[3] / 2};
    for (size_t i = 0; i < box.size(); ++i) box[i] += origin_[i % 2];
    return box;
  }

 private:
  Head head_;
  bool has_centers_;
  Point unit_;
  Point origin_{};
  AnchorTable boxes_;
  Size input_;
  std::vector<int> strides_;
};

// NaN for two empty boxes, which therefore never suppress each other.
float IntersectionOverUnion(const Corners& a, const Corners& b) {
  const float width = std::max(0.0F, std::min(a[2], b[2]) - std::max(a[0], b[0]));
  const float height = std::max(0.0F, std::min(a[3], b[3]) - std::max(a[1], b[1]));
  const float shared = width * height;
  return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared);
}

// A rotated box as the normal distribution that has its centre and its second moments.
struct Gaussian {
  double x = 0;
  double y = 0;
  double xx = 0;
  double yy = 0;
  double xy = 0;

  Gaussian(const Corners& box, double angle) : x((box[0] + box[2]) / 2), y((box[1] + box[3]) / 2) {
    const double along = std::pow(box[2] - box[0], 2) / 12;
    const double across = std::pow(box[3] - box[1], 2) / 12;
    xx = std::lerp(along, across, std::pow(std::sin(angle), 2));
    yy = along + across - xx;
    xy = (along - across) * std::cos(angle) * std::sin(angle);
  }
  double Determinant() const { return std::max(0.0, (xx * yy) - (xy * xy)); }
};

// Whether the Bhattacharyya distance is below the limit. Its first term alone settles most pairs.
bool AreNearer(const Gaussian& a, const Gaussian& b, double limit) {
  const double xx = a.xx + b.xx;
  const double yy = a.yy + b.yy;
  const double xy = a.xy + b.xy;
  const double determinant = (xx * yy) - (xy * xy);
  const double x = a.x - b.x;
  const double y = a.y - b.y;
  const double apart = ((xx * y * y) + (yy * x * x) - (2 * xy * x * y)) / (4 * determinant);
  return apart < limit &&
         apart + (std::log(determinant / (4 * std::sqrt(a.Determinant() * b.Determinant()))) / 2) < limit;
}

// Takes boxes best first, and says which are to be dropped for a better one of their class.
class Suppressor {
 public:
  explicit Suppressor(float iou) : iou_(iou), distance_(-std::log(1 - std::pow(1 - double{iou}, 2))) {}

  bool Drops(int index, const Corners& box) {
    std::vector<Corners>& kept = upright_[index];
    if (std::ranges::any_of(kept,
                            [&](const Corners& better) { return IntersectionOverUnion(better, box) > iou_; }))
      return true;
    kept.push_back(box);
    return false;
  }

  // Ultralytics measures rotated boxes by ProbIoU, and lets a box that was dropped still drop others.
  bool Drops(int index, const Gaussian& box) {
    std::vector<Gaussian>& seen = rotated_[index];
    const bool drops =
        iou_ < 1 &&
        std::ranges::any_of(seen, [&](const Gaussian& better) { return AreNearer(better, box, distance_); });
    seen.push_back(box);
    return drops;
  }

 private:
  float iou_;
  double distance_;  // The Bhattacharyya distance at which ProbIoU is `iou_`.
  std::map<int, std::vector<Corners>> upright_;
  std::map<int, std::vector<Gaussian>> rotated_;
};

// Where the picture was stretched, the box keeps its area and the direction of its width.
RotatedBox RotatedInPicture(const Corners& box, float angle, const Transform& transform) {
  const auto [x, y] = InPicture({(box[0] + box[2]) / 2, (box[1] + box[3]) / 2}, transform);
  const double across = std::cos(double{angle}) / transform.scale_x;
  const double down = std::sin(double{angle}) / transform.scale_y;
  const double growth = std::hypot(across, down);
  return {x, y, static_cast<float>((box[2] - box[0]) * growth),
          static_cast<float>((box[3] - box[1]) / (growth * transform.scale_x * transform.scale_y)),
          transform.scale_x == transform.scale_y ? angle : static_cast<float>(std::atan2(down, across))};
}

}  // namespace

std::vector<Detection> DecodeBoxes(const Recipe& bound, const NamedTensors& outputs,
                                   const Transform& transform, const RunOptions& options) {
  const DetectSettings& settings = Detector(bound);
  const HeadOutputs head = SplitHead(bound, outputs, 0);
  if (const auto problem = CheckClassIndices(bound, head)) ThrowInvalid("{}", *problem);
  const BoxReader reader(bound, head, transform);
  Suppressor suppressor(options.iou.value_or(settings.iou));

  std::vector<Detection> detections;
  for (const auto& [anchor, index, score] : FindCandidates(bound, head, options)) {
    if (std::ssize(detections) == settings.max_boxes) break;
    const Corners corners = reader.At(anchor);
    const float angle = settings.is_rotated ? head.extras.at(anchor, 0) : 0;
    if (NeedsSuppression(settings.head) &&
        (settings.is_rotated ? suppressor.Drops(index, Gaussian(corners, angle))
                             : suppressor.Drops(index, corners)))
      continue;
    auto& [box, extras] = detections.emplace_back(Box{index, LabelOf(bound.labels, index), score});
    for (int64_t field = 0; field < head.extras.fields; ++field)
      extras.push_back(head.extras.at(anchor, field));
    if (settings.is_rotated) {
      box.xyxy = Enclosing(box.rotated.emplace(RotatedInPicture(corners, angle, transform)));
    } else {
      const auto [left, top] = WithinPicture({corners[0], corners[1]}, transform);
      const auto [right, bottom] = WithinPicture({corners[2], corners[3]}, transform);
      box.xyxy = {left, top, right, bottom};
    }
  }
  return detections;
}

}  // namespace assay
