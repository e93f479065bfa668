// Reading and writing the recipe keys that several tasks have.
#pragma once

#include "tasks/recipe.h"
#include "tasks/setting.h"

namespace assay {

// Returns `output`, changed by whichever keys about scores and boxes the table has. values = "indices" is
// refused unless `takes_indices`.
OutputRecipe ReadScoresOutput(const Setting& table, OutputRecipe output = {}, bool takes_indices = false);
// Writes those keys where they differ from `usual`. With `is_mask`, layout and threshold are always written.
std::string FormatScoresOutput(const OutputRecipe& output, const OutputRecipe& usual = {},
                               bool is_mask = false);

Normalization ReadNormalization(const Setting& table);
std::string NormalizationLines(const Normalization& normalization);

// Returns nothing for an empty list.
std::string NumberLine(std::string_view key, std::span<const float> numbers);

template <typename Choice>
std::string ChoiceLine(std::string_view key, Choice choice) {
  return Format("{} = \"{}\"\n", key, WordFor(choice));
}

}  // namespace assay
