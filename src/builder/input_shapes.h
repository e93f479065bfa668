// Settling the dimensions that a model leaves open, from what the user and the recipe say.
#pragma once

#include "assay/build.h"
#include "engine/manifest.h"
#include "graph/graph.h"
#include "tasks/recipe.h"

namespace assay {

// Sets the manifest's inputs, its batch profile and which inputs are batched. Nothing is guessed: an open
// dimension that no option settles, and an option that the model cannot honour, are both errors.
void SettleInputs(const Graph& graph, const Recipe* recipe, const BuildOptions& options, Manifest& manifest);

}  // namespace assay
