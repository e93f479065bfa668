// Float weights that lie on 8-bit levels, as those levels. Whichever way a file spells its quantised weights,
// they are floats by the time that batch norm has been folded into them, and the levels are found again here.
#pragma once

#include <optional>
#include <vector>

#include "assay/tensor.h"

namespace assay {

// For each output channel, the step of which all its weights are whole multiples, up to 255. Empty if some
// channel has none.
std::vector<float> FindWeightSteps(const Tensor& weights);

// [output channel][tap][input channel, rounded up to kInt8Run], from [output][input][height][width].
std::vector<int16_t> ToIntegers(const Tensor& weights, const std::vector<float>& steps);

// How many parts the levels must be cut into, for each part to suit MultiplyInt8 on this processor.
int PartsNeeded(const std::vector<int16_t>& integers);

// The parts of a level add up to it.
constexpr int PartOf(int integer, int part, int parts) {
  return (integer * (part + 1) / parts) - (integer * part / parts);
}

}  // namespace assay
