// The steps of binding a recipe to a model that most tasks share.
#pragma once

#include "tasks/recipe.h"

namespace assay {

// Throws, suggesting the nearest name, if the model has no such tensor. `kind` is "input" or "output".
const TensorInfo& Named(std::span<const TensorInfo> tensors, const std::string& name, std::string_view kind);

// Binds the recipe's picture to the model's input. Throws if the model has several.
void BindSolePicture(Recipe& recipe, std::span<const TensorInfo> inputs);

// Makes the recipe name `count` of the model's outputs, and returns them. If it names fewer, and there are
// exactly `count` candidates, they get its [output] table, or else `usual`. Without `candidates`, all outputs
// are.
std::vector<TensorInfo> BindOutputs(Recipe& recipe, std::span<const TensorInfo> outputs, size_t count = 1,
                                    OutputRecipe usual = {},
                                    std::optional<std::vector<std::string>> candidates = {});

}  // namespace assay
