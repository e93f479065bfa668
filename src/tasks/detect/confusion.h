// Which labelled object each box of one picture was taken for, whatever their classes.
#pragma once

#include "tasks/detect/average_precision.h"

namespace assay {

// Returns (true class, class found) for each label and each box above `confidence`, with kNoClass for a side
// that is missing. Pairs overlap by at least a half, and those of one class are made first. `found` are best
// first.
std::vector<std::pair<int, int>> PairWithLabels(std::span<const Box> found, std::span<const TrueBox> truth,
                                                const Matching& matching, float confidence);

}  // namespace assay
