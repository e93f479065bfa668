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

// Returns the height's axis, with the width's after it. Without a recipe, only where nothing else could be
// meant.
std::optional<size_t> HeightAxis(const Shape& shape, const PictureRecipe* recipe);

// For an input whose size the graph cannot take: returns a sentence with the nearest size that it can, if one
// is found. `declared` are the inputs as the model states them.
std::optional<std::string> AdviseOnSize(const BoundModel& model, const std::vector<TensorInfo>& declared,
                                        const TensorInfo& input);

// Sets `sample_batch`, `fixed` and the signature's outputs, from the graph as the model declares it and the
// signature's inputs. Throws if the graph cannot honour a size that the user chose. Returns a failed check if
// the graph contradicts itself, or cannot take every batch of the profile.
std::optional<Check> InferShapes(BoundModel& model);

}  // namespace assay
