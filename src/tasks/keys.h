// What several tasks share in handling a recipe: reading and writing its keys, and binding it to a model.
#pragma once

#include "tasks/recipe.h"
#include "tasks/setting.h"
#include "tasks/task.h"

namespace assay {

// Returns `output`, changed by whichever keys about scores and boxes the table has. values = "indices" is
// refused unless `takes_indices`.
OutputRecipe ReadScoresOutput(const Setting& table, OutputRecipe output = {}, bool takes_indices = false);
// Writes those keys where they differ from `usual`. With `is_mask`, layout and threshold are always written.
std::string FormatScoresOutput(const OutputRecipe& output, const OutputRecipe& usual = {},
                               bool is_mask = false);

// Only an output's std may be 0, as it is for a joint that never moved in training.
Normalization ReadNormalization(const Setting& table, bool is_output = false);
std::string NormalizationLines(const Normalization& normalization);

std::string QuotedForToml(std::string_view text);

// Returns nothing for an empty list.
std::string NumberLine(std::string_view key, std::span<const float> numbers);

template <typename Choice>
std::string ChoiceLine(std::string_view key, Choice choice) {
  return Format("{} = \"{}\"\n", key, WordFor(choice));
}

// Throws, suggesting the nearest name, if the model has no such tensor. `kind` is "input" or "output".
const TensorInfo& Named(std::span<const TensorInfo> tensors, const std::string& name, std::string_view kind);

// Binds the recipe's picture to the one input of the model that has no other feed. Throws if there are
// several.
void BindSolePicture(Recipe& recipe, std::span<const TensorInfo> inputs);

// Makes the recipe name `count` of the model's outputs, and returns them. If it names fewer, and there are
// exactly `count` candidates, they get its [output] table, or else `usual`. Without `candidates`, all outputs
// are.
std::vector<TensorInfo> BindOutputs(Recipe& recipe, std::span<const TensorInfo> outputs, size_t count = 1,
                                    OutputRecipe usual = {},
                                    std::optional<std::vector<std::string>> candidates = {});

}  // namespace assay
