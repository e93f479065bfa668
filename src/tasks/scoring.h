// How far apart two runs' decoded results are, in a way that ties and thresholds do not disturb.
#pragma once

#include <string>

#include "tasks/recipe.h"

namespace assay {

inline bool DecodesResults(const Recipe& recipe) {
  return recipe.task == Task::kClassify || recipe.task == Task::kDetect || recipe.task == Task::kSegment;
}

// One row of the outputs, for a picture that is the network's input itself.
Result DecodeAtInputSize(const Recipe& recipe, const NamedTensors& outputs, int64_t row,
                         const RunOptions& options);

struct Distance {
  double value = 0;
  std::string what;  // "the score of 'cat' is 0.7, not 0.9"
};

// For a bound recipe that classifies, detects or segments:
//   classes  the largest difference of a probability
//   boxes    among the best hundred candidates of either side, whatever their score, the largest difference
//            of a score, over the best one, or of a coordinate, over the input's size
//   masks    the share of pixels whose class differs
Distance ResultDistance(const Recipe& recipe, const NamedTensors& expected, const NamedTensors& actual);

}  // namespace assay
