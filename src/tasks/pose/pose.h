// The pose task: a detector whose rows end in key points, each an x, a y and perhaps a score.
#pragma once

#include "tasks/detect/detect.h"

namespace assay {

inline constexpr int kCocoKeypoints = 17;

struct PoseSettings {
  int points = kCocoKeypoints;
  int values = 3;
  std::vector<float> sigmas;  // How far people disagree on each point, for OKS. Empty: the usual ones.
};

inline const PoseSettings& Pose(const Recipe& recipe) {
  return std::any_cast<const PoseSettings&>(Detector(recipe).own);
}

TaskParts PoseTask();
std::shared_ptr<const TaskScorer> NewPoseScorer();

}  // namespace assay
