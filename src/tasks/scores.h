// What the tasks share: probabilities, and the labels that go with them.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "assay/tensor.h"
#include "tasks/recipe.h"

namespace assay {

inline float Sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

// Turns one item's class scores into probabilities: by softmax, or by a sigmoid each where the
// classes are independent or there is only one. Probabilities are left as they are.
void ToProbabilities(const OutputRecipe& output, std::span<float> scores);

bool AllFinite(std::span<const float> values);

// The index in digits, where there is no label for it.
std::string LabelOf(std::span<const std::string> labels, int index);

// Throws unless the recipe has no labels, or one for each class of `output`.
void RequireLabelCount(const Recipe& recipe, const TensorInfo& output, int64_t classes);

// The least and the greatest of the values seen.
struct Range {
  float least = INFINITY;
  float greatest = -INFINITY;

  void Add(float value);
};

Range RangeOf(std::span<const float> values);

// What is wrong with values that the recipe calls probabilities, if anything.
std::optional<std::string> CheckProbabilities(const std::string& name, Range range);

// The same for class scores of either kind, in rows of `classes`.
std::optional<std::string> CheckClassScores(const std::string& name, const OutputRecipe& output,
                                            std::span<const float> scores, int64_t classes);

}  // namespace assay
