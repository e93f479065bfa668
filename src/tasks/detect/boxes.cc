#include "tasks/detect/heads.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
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

std::vector<Candidate> FindCandidates(const Recipe& bound, const HeadOutputs& head, float confidence) {
  OutputRecipe output = bound.outputs.at(head.scores_name);
  if (Detector(bound).head != Head::kCorners) output.multi_label = true;  // YOLO's classes are independent.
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
      if (index != output.background && objectness * scores[field] > best.score)
        best = {anchor, index, objectness * scores[field]};
    }
    if (best.index >= 0) candidates.push_back(best);
  }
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

// Reads boxes as corners in the network's pixels.
class BoxReader {
 public:
  BoxReader(const Recipe& bound, const HeadOutputs& head, Size input)
      : head_(Detector(bound).head),
        units_(bound.outputs.at(head.boxes_name).units),
        boxes_(head.boxes),
        input_(input),
        strides_(PyramidStrides(head.boxes.anchors, input)) {}

  Corners At(int64_t anchor) const {
    Corners box = {boxes_.at(anchor, 0), boxes_.at(anchor, 1), boxes_.at(anchor, 2), boxes_.at(anchor, 3)};
    if (head_ == Head::kYoloX) box = FromGrid(box, anchor, strides_, input_);
    if (units_ == Units::kFractions) {
      for (size_t i = 0; i < box.size(); ++i)
        box[i] *= static_cast<float>(i % 2 == 0 ? input_.width : input_.height);
    }
    if (head_ == Head::kCorners || head_ == Head::kEndToEnd) return box;
    return {box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2, box[1] + box[3] / 2};
  }

 private:
  Head head_;
  Units units_;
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

Corners InPicture(const Corners& box, const Transform& transform) {
  const auto back = [](float value, double offset, double scale, int limit) {
    return std::clamp((value - static_cast<float>(offset)) / static_cast<float>(scale), 0.0F,
                      static_cast<float>(limit));
  };
  const auto x = [&](float value) {
    return back(value, transform.offset_x, transform.scale_x, transform.picture_width);
  };
  const auto y = [&](float value) {
    return back(value, transform.offset_y, transform.scale_y, transform.picture_height);
  };
  return {x(box[0]), y(box[1]), x(box[2]), y(box[3])};
}

}  // namespace

std::vector<Box> DecodeBoxes(const Recipe& bound, const NamedTensors& outputs, const Transform& transform,
                             const RunOptions& options) {
  const HeadOutputs head = SplitHead(bound, outputs, 0);
  if (const auto problem = CheckClassIndices(bound, head)) ThrowInvalid("{}", *problem);
  const BoxReader reader(bound, head, {.height = transform.network_height, .width = transform.network_width});
  const float iou = options.iou.value_or(Detector(bound).iou);

  std::vector<Box> boxes;
  for (const Candidate& candidate :
       FindCandidates(bound, head, options.confidence.value_or(Detector(bound).confidence))) {
    if (std::ssize(boxes) == Detector(bound).max_boxes) break;
    const Corners corners = reader.At(candidate.anchor);
    const auto suppresses = [&](const Box& better) {
      return better.index == candidate.index && IntersectionOverUnion(better.xyxy, corners) > iou;
    };
    if (Detector(bound).head != Head::kEndToEnd && std::ranges::any_of(boxes, suppresses)) continue;
    boxes.push_back({.index = candidate.index,
                     .label = LabelOf(bound.labels, candidate.index),
                     .score = candidate.score,
                     .xyxy = corners});
  }
  for (Box& box : boxes) box.xyxy = InPicture(box.xyxy, transform);
  return boxes;
}

}  // namespace assay
