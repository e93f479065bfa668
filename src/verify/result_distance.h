// How far apart two runs' decoded results are, in a way that ties and thresholds do not disturb.
#pragma once

#include <string>

#include "verify/subject.h"

namespace assay {

struct Distance {
  double value = 0;
  std::string what;  // "the score of 'cat' is 0.7, not 0.9"
};

// For a subject whose recipe classifies, detects or segments:
//   classes  the largest difference of a probability
//   boxes    among the best hundred candidates of either side, whatever their score, the largest difference
//            of a score, over the best one, or of a coordinate, over the input's size
//   masks    the share of pixels whose class differs
Distance ResultDistance(const Subject& subject, const NamedTensors& expected, const NamedTensors& actual);

}  // namespace assay
