// FormatYolo.
#include "base/error.h"
#include "results/formats.h"

namespace assay {
namespace {

// Returns the numbers after the class, each after a space. A mask without pixels has none.
std::string YoloShape(const Box& box, const Transform& transform) {
  std::string text;
  const auto add = [&](float x, float y) {
    text += Format(" {:g} {:g}", x / static_cast<float>(transform.picture_width),
                   y / static_cast<float>(transform.picture_height));
  };
  if (box.rotated) {
    for (const auto& [x, y] : CornersOf(*box.rotated)) add(x, y);
  } else if (!box.mask.runs.empty()) {
    for (const auto& [x, y] : TraceOutline(box.mask)) add(x, y);
  } else {
    const auto [left, top, right, bottom] = box.xyxy;
    add((left + right) / 2, (top + bottom) / 2);
    add(right - left, bottom - top);
  }
  for (const Keypoint& point : box.keypoints) {
    add(point.x, point.y);
    text += Format(" {:g}", point.score);
  }
  return text;
}

}  // namespace

std::string FormatYolo(const Result& result, bool with_scores) {
  RequireFormat(result.task, ResultFormat::kYolo);
  if (!result.boxes.empty() && (result.transform.picture_width <= 0 || result.transform.picture_height <= 0))
    ThrowInvalid(
        "YOLO text is in fractions of the picture: set the picture's size in the result's transform");
  std::string text;
  for (const ClassScore& one : result.classes) text += Format("{:.2f} {}\n", one.score, one.label);
  for (const Box& box : result.boxes) {
    const std::string shape = YoloShape(box, result.transform);
    if (!shape.empty())
      text += Format("{}{}{}\n", box.index, shape, with_scores ? Format(" {:g}", box.score) : "");
  }
  return text;
}

}  // namespace assay
