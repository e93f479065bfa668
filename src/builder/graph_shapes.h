// Giving a model's graph its shapes, and finding the cause where it will not take them.
#pragma once

#include "assay/verdict.h"
#include "verify/bound_model.h"

namespace assay {

// Sets `solo` and `fixed`, and the manifest's outputs, from the graph as the model declares it and the
// manifest's inputs. A size that we chose and that the graph cannot honour is an error. A graph that
// contradicts itself, or cannot take every batch of the profile, has failed a check.
std::optional<Check> InferShapes(BoundModel& model);

}  // namespace assay
