// The detect task. heads.h has the shapes of its outputs.
#pragma once

#include "tasks/scoring.h"

namespace assay {

// kUltralytics stands for whichever of kYoloV8, kYoloV5 and kEndToEnd the model has, until bound.
enum class Head { kUltralytics, kYoloV8, kYoloV5, kYoloX, kEndToEnd, kCorners };

constexpr auto WordsFor(Head) {
  return WordList("ultralytics", "yolov8", "yolov5", "yolox", "end_to_end", "corners");
}

struct DetectSettings {
  Head head = Head::kUltralytics;
  float confidence = 0.25F;
  float iou = 0.7F;
  int max_boxes = 300;
};

inline const DetectSettings& Detector(const Recipe& recipe) {
  return std::any_cast<const DetectSettings&>(recipe.settings);
}
inline DetectSettings& Detector(Recipe& recipe) { return std::any_cast<DetectSettings&>(recipe.settings); }

TaskParts DetectTask();
std::shared_ptr<const TaskScorer> NewDetectScorer();

}  // namespace assay
