// Settling a model's dynamic dimensions from what the user and the recipe say, and inferring all other
// shapes.
#pragma once

#include "assay/build.h"
#include "assay/verdict.h"
#include "engine/signature.h"
#include "graph/graph.h"
#include "tasks/recipe.h"
#include "verify/bound_model.h"

namespace assay {

// Returns the signature, with its outputs as the model declares them. Nothing is guessed: a dynamic
// dimension that no option settles, and an option that the model cannot honour, are both errors.
Signature SettleInputs(const Graph& graph, const Recipe* recipe, const BuildOptions& options);

// Sets `sample_batch`, `fixed` and the signature's outputs, from the graph as the model declares it and the
// signature's inputs. Throws if the graph cannot honour a size that the user chose. Returns a failed check if
// the graph contradicts itself, or cannot take every batch of the profile.
std::optional<Check> InferShapes(BoundModel& model);

}  // namespace assay
