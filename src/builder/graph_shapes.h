// Inferring all of a graph's shapes, and finding the cause where that fails.
#pragma once

#include "assay/verdict.h"
#include "verify/bound_model.h"

namespace assay {

// Sets `sample_batch`, `fixed` and the signature's outputs, from the graph as the model declares it and the
// signature's inputs. Throws if the graph cannot honour a size that the user chose. Returns a failed check if
// the graph contradicts itself, or cannot take every batch of the profile.
std::optional<Check> InferShapes(BoundModel& model);

}  // namespace assay
