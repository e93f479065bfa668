// Whether the rows of a model's batch are independent samples.
#pragma once

#include "verify/reference.h"

namespace assay {

// Returns inputs with at least `count` rows, no two equal: the samples first, and then generated ones.
NamedTensors DistinctRows(const BoundModel& model, const Samples& samples, int count);

// Returns the name of an output in which one row of a batch affects another, as when the first axis is time,
// or nothing if there is none. Only the reference runs, so the answer is the same for every back end and
// precision. Throws kUnsupported if there is no reference for the model.
std::optional<std::string> FindRowDependence(const BoundModel& model, const Samples& samples,
                                             Reference& reference);

}  // namespace assay
