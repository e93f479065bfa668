#include "tasks/detect/heads.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "tasks/scores.h"

namespace assay {
namespace {

// A fraction, an offset within a grid's cell and a log size all stay well below this.
constexpr float kSurelyPixels = 16;
// Boxes reach past the picture's edge, but not by its whole size.
constexpr float kLargestFraction = 2;

void AddAll(const AnchorTable& table, Range& range) {
  for (int64_t anchor = 0; anchor < table.anchors; ++anchor) {
    for (int64_t field = 0; field < table.fields; ++field) range.Add(table.at(anchor, field));
  }
}

// `places` and `sizes` are the ranges of the first two fields of the boxes, and of the last two.
std::optional<std::string> CheckBoxes(const Recipe& bound, const HeadOutputs& head, Range places,
                                      Range sizes) {
  const auto problem = [&](std::string_view advice) {
    return Format("the boxes in '{}' hold values from {:.4g} to {:.4g}, which does not fit the {} head; {}",
                  head.boxes_name, std::min(places.least, sizes.least),
                  std::max(places.greatest, sizes.greatest), WordFor(Detector(bound).head), advice);
  };
  const float greatest = std::max(places.greatest, sizes.greatest);
  if (Detector(bound).head == Head::kYoloX) {
    if (sizes.greatest <= kSurelyPixels) return std::nullopt;
    return problem(R"(they are already in pixels, so set head = "yolov5")");
  }
  if (bound.outputs.at(head.boxes_name).units == Units::kFractions) {
    if (places.greatest <= kSurelyPixels) return std::nullopt;
    return problem(R"(they are not fractions, so set units = "pixels")");
  }

  // Anchors cover the whole input, so some of their boxes must lie far from its corner.
  const Size input = InputSize(bound);
  const bool covers_input = bound.outputs.at(head.boxes_name).role == Role::kBoxes ||
                            !NeedsSuppression(Detector(bound).head) ||
                            IsAnchorCount(head.boxes.anchors, input);
  const float reach = static_cast<float>(std::max(input.height, input.width)) / 4;
  const bool huddled = covers_input && greatest > 0 && greatest < std::min(reach, kSurelyPixels);
  // YOLOv5 squares its sizes.
  const bool negative = sizes.least < -0.01F;
  if (Detector(bound).head == Head::kYoloV5 && (negative || (huddled && greatest > kLargestFraction))) {
    return problem(R"(they look like YOLOX's grid offsets and log sizes, so set head = "yolox")");
  }
  if (huddled && greatest <= kLargestFraction)
    return problem(R"(they look like fractions, so set units = "fractions")");
  return std::nullopt;
}

// A size has no reason to exceed its centre in every one of many boxes that are spread over the picture.
std::optional<std::string> CheckSizesAreNoCorners(const Recipe& bound, const HeadOutputs& head) {
  constexpr int64_t kMany = 20;
  if (NeedsSuppression(Detector(bound).head) || head.boxes.anchors < kMany) return std::nullopt;
  Range places;
  for (int64_t anchor = 0; anchor < head.boxes.anchors; ++anchor) {
    const auto field = [&](int index) { return head.boxes.at(anchor, index); };
    if (field(2) <= field(0) || field(3) <= field(1)) return std::nullopt;
    places.Add(field(0));
  }
  const float width = bound.outputs.at(head.boxes_name).units == Units::kFractions
                          ? 1
                          : static_cast<float>(InputSize(bound).width);
  if (places.greatest - places.least < width / 2) return std::nullopt;
  return Format(
      R"(each of the {} boxes in '{}' has a size above its centre, so they look like corners: set box_format = "corners" for that output)",
      head.boxes.anchors, head.boxes_name);
}

// What a DETR's class scores say of how they are to be read.
std::optional<std::string> CheckDetrScores(const Recipe& bound, const HeadOutputs& head, Range range) {
  const OutputRecipe& output = bound.outputs.at(head.scores_name);
  const int64_t last = head.scores.fields - 1;
  bool are_whole = output.role == Role::kWhole && last == 1 && range.greatest >= 1;
  int64_t last_leads = 0;  // In a trained DETR, most queries are sure that they see no object.
  for (int64_t query = 0; query < head.scores.anchors; ++query) {
    const float score = head.scores.at(query, last);
    are_whole = are_whole && score == std::trunc(score);
    float others = -INFINITY;
    for (int64_t field = 0; field < last; ++field) others = std::max(others, head.scores.at(query, field));
    if (score > 3 && score > others + 3) ++last_leads;
  }
  if (are_whole)
    return Format(
        R"(the last field of '{}' holds class indices: set head = "end_to_end", with units = "fractions" and box_format = "center")",
        head.scores_name);
  if (output.values != Values::kLogits) return std::nullopt;
  if (range.least >= 0 && range.greatest <= 1 && range.greatest > 0)
    return Format(
        R"(the scores in '{}' all lie between 0 and 1, but the recipe reads them as logits; set values = "probabilities")",
        head.scores_name);
  if (last > 0 && output.background != last && 2 * last_leads > head.scores.anchors)
    return Format(
        "the last class of '{}' leads in most queries, as the class for no object does: set background = {}, "
        "without multi_label",
        head.scores_name, last);
  return std::nullopt;
}

// An end-to-end head fills its rows up with weak boxes of any shape, so only its confident ones count.
std::optional<std::string> CheckCornersAreOrdered(const Recipe& bound, const HeadOutputs& head) {
  constexpr float kConfident = 0.25F;
  const Head kind = Detector(bound).head;
  if (HasCenters(bound, head.boxes_name)) return CheckSizesAreNoCorners(bound, head);
  int64_t counted = 0;
  int64_t inverted = 0;
  for (int64_t anchor = 0; anchor < head.boxes.anchors; ++anchor) {
    if (head.indices.fields > 0 && head.scores.at(anchor, 0) < kConfident) continue;
    const auto field = [&](int index) { return head.boxes.at(anchor, index); };
    ++counted;
    if (std::min(field(2), field(3)) > 0 && (field(2) < field(0) || field(3) < field(1))) ++inverted;
  }
  if (inverted == 0 || 3 * inverted < counted) return std::nullopt;
  return Format(
      "read as corners, {} of the {} boxes in '{}' end before they start, so they look like centres and "
      "sizes, which the {} head does not expect: set box_format = \"center\" for that output",
      inverted, counted, head.boxes_name, WordFor(kind));
}

}  // namespace

std::optional<std::string> CheckClassIndices(const Recipe& bound, const HeadOutputs& head) {
  constexpr size_t kMostClasses = 1 << 24;  // Beyond this, a float skips whole numbers.
  const auto limit = static_cast<float>(bound.labels.empty() ? kMostClasses : bound.labels.size());
  for (int64_t anchor = 0; anchor < head.indices.anchors; ++anchor) {
    // Some exports mark their unused rows with -1.
    const float index = head.indices.at(anchor, 0);
    if (index != std::trunc(index) || index < -1) {
      if (Detector(bound).head == Head::kDecoded)
        return Format("'{}' holds {:.4g}, which is no class index: check the role of each output",
                      head.indices_name, index);
      return Format(
          R"(the last field of '{}' holds {:.4g}, where the end_to_end head has a class index; a one-class YOLOv5 has the same shape, and needs head = "yolov5")",
          head.scores_name, index);
    }
    if (index >= limit) {
      return Format("'{}' reports class {}, but there are only {} labels: give one label for each class",
                    head.indices_name, index, bound.labels.size());
    }
  }
  return std::nullopt;
}

std::optional<std::string> CheckDetectorValues(const Recipe& bound, const NamedTensors& outputs) {
  const int64_t samples = outputs.begin()->second.shape()[0];
  if (samples == 0) return std::nullopt;
  HeadOutputs head;
  Range places;
  Range sizes;
  Range scores;
  for (int64_t sample = 0; sample < samples; ++sample) {
    head = SplitHead(bound, outputs, sample);
    if (auto problem = CheckClassIndices(bound, head)) return problem;
    if (auto problem = CheckCornersAreOrdered(bound, head)) return problem;
    AddAll(head.boxes.Fields(0, 2), places);
    AddAll(head.boxes.Fields(2, 2), sizes);
    AddAll(head.objectness, scores);
    AddAll(head.scores, scores);
  }
  if (auto problem = CheckBoxes(bound, head, places, sizes)) return problem;

  const OutputRecipe& output = bound.outputs.at(head.scores_name);
  if (Detector(bound).head == Head::kCorners) {
    return CheckClassScores(head.scores_name, output, outputs.at(head.scores_name).values<float>(),
                            head.scores.fields);
  }
  if (Detector(bound).head == Head::kDetr) {
    if (auto problem = CheckDetrScores(bound, head, scores)) return problem;
  }
  std::optional<std::string> problem =
      output.values == Values::kProbabilities ? CheckProbabilities(head.scores_name, scores) : std::nullopt;
  if (problem && bound.labels.empty() && NeedsSuppression(Detector(bound).head))
    *problem += ". Or key points, an angle or mask coefficients follow the scores: check the recipe's task";
  return problem;
}

Range RangeOfExtras(const Recipe& bound, const NamedTensors& outputs, int first, int step) {
  Range range;
  for (int64_t sample = 0; sample < outputs.begin()->second.shape()[0]; ++sample) {
    const AnchorTable extras = SplitHead(bound, outputs, sample).extras;
    for (int field = first; field < extras.fields; field += step) AddAll(extras.Fields(field, 1), range);
  }
  return range;
}

}  // namespace assay
