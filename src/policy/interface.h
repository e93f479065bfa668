// What a policy takes and gives at each step.
#pragma once

#include "assay/policy.h"
#include "tasks/recipe.h"

namespace assay {

// Its fields are those of Policy.
struct PolicyInterface {
  std::vector<std::string> cameras;
  std::vector<TensorInfo> tensors;
  std::vector<TensorInfo> optional_tensors;
  std::vector<std::string> joints;
  std::vector<TensorInfo> model_inputs;
  std::vector<TensorInfo> model_outputs;
  std::string action;  // The output's name.
};

// `inputs` and `outputs` are the model's.
PolicyInterface DescribePolicy(const Recipe& bound, std::span<const TensorInfo> inputs,
                               std::span<const TensorInfo> outputs);
const PolicyInterface& InterfaceOf(const Policy& policy);

}  // namespace assay
