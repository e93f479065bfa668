// The classify task: one output of [batch, classes], with any further axes of length 1.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "assay/result.h"
#include "tasks/recipe.h"

namespace assay {

void CheckClassifierShape(const Recipe& recipe, const TensorInfo& output);

// `scores` are finite floats. A single score is the second class's where there are two labels.
std::vector<ClassScore> DecodeClasses(const Recipe& bound, const Tensor& scores, int top);

std::optional<std::string> CheckClassifierValues(const Recipe& bound, const Tensor& scores);

}  // namespace assay
