// Binding a policy's inputs that are no pictures.
#pragma once

#include "tasks/recipe.h"

namespace assay {

// Repeats a single number `count` times. Throws if there are several, but not that many.
void Spread(std::vector<float>& numbers, int64_t count, std::string_view key, const TensorInfo& tensor);

// Pairs each state with its output. An input NAME_in without a table is one if there is an output NAME_out.
void BindStates(Recipe& recipe, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs);

// The action is bound already. The caller gives any input that the recipe leaves out.
void BindValues(Recipe& recipe, std::span<const TensorInfo> inputs);

}  // namespace assay
