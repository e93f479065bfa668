// Settling a model's dynamic dimensions, from what the user and the recipe say.
#pragma once

#include "assay/build.h"
#include "engine/signature.h"
#include "graph/graph.h"
#include "tasks/recipe.h"

namespace assay {

// Returns the signature, with its outputs as the model declares them. Nothing is guessed: a dynamic
// dimension that no option settles, and an option that the model cannot honour, are both errors.
Signature SettleInputs(const Graph& graph, const Recipe* recipe, const BuildOptions& options);

}  // namespace assay
