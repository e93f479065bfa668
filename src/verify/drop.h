// How much accuracy 8 bits cost, told from the float model's own results, with no labels.
//
// Counting changed answers would be noise on a few dozen samples. So each measure is smooth: it is 0 for
// equal results, and grows with the square of a small change, as the loss of accuracy does. docs/precision.md
// has them.
#pragma once

#include "verify/reference.h"

namespace assay {

// Returns the drop, from 0 to about 1, or infinity if `actual` is not finite.
double DropBetween(const BoundModel& model, const Answers& expected, const Answers& actual);

}  // namespace assay
