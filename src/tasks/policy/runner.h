// Binding a policy's recipe to its model.
#pragma once

#include "tasks/recipe.h"

namespace assay {

// Every input gets a feed: one that the recipe leaves out is the caller's to give. The action's lists, and a
// history's resting action, get a number for each joint.
Recipe BindPolicy(Recipe recipe, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs);

// The elements in one sample of the tensor.
int64_t SampleSize(const TensorInfo& tensor);

}  // namespace assay
