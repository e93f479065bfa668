// How a recipe spells each choice. Every list is in the order of its enum.
#pragma once

#include <array>
#include <string_view>

#include "tasks/recipe.h"

namespace assay {

template <typename... Words>
constexpr auto WordList(const Words&... words) {
  return std::array{std::string_view(words)...};
}

constexpr auto WordsFor(Task) { return WordList("tensor", "classify", "detect", "segment", "policy"); }
constexpr auto WordsFor(Feed) { return WordList("picture", "tensor", "history", "constant"); }
constexpr auto WordsFor(Color) { return WordList("rgb", "bgr", "gray"); }
constexpr auto WordsFor(PictureLayout) { return WordList("nchw", "nhwc"); }
constexpr auto WordsFor(Fit) { return WordList("stretch", "letterbox", "fit_height", "center_crop"); }
constexpr auto WordsFor(Align) { return WordList("center", "top_left"); }
constexpr auto WordsFor(Filter) { return WordList("opencv_linear", "pillow_bilinear", "pillow_bicubic"); }
constexpr auto WordsFor(Values) { return WordList("logits", "probabilities", "indices"); }
constexpr auto WordsFor(Role) { return WordList("whole", "boxes", "scores"); }
constexpr auto WordsFor(Units) { return WordList("pixels", "fractions"); }
constexpr auto WordsFor(Head) {
  return WordList("ultralytics", "yolov8", "yolov5", "yolox", "end_to_end", "corners");
}

template <typename Choice>
constexpr std::string_view WordFor(Choice choice) {
  return WordsFor(choice).at(static_cast<size_t>(choice));
}

}  // namespace assay
