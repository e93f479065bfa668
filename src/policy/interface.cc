#include "policy/interface.h"

#include <algorithm>

#include "base/error.h"
#include "datasets/action_table.h"

namespace assay {
namespace {

// A flat history divides its one long axis, and a stacked one loses its first.
TensorInfo OneStepOf(TensorInfo input, int steps) {
  std::ranges::replace(input.shape, kOpen, 1);
  const auto first = std::ranges::find_if(input.shape, [](int64_t length) { return length > 1; });
  if (steps == 1) return input;
  *first /= steps;
  if (*first == 1 && std::next(first) != input.shape.end()) input.shape.erase(first);
  return input;
}

void AddTerm(const Term& term, DataType type, std::vector<TensorInfo>& tensors) {
  if (term.is_last_action) return;
  const auto shared = std::ranges::find(tensors, term.name, &TensorInfo::name);
  if (shared == tensors.end()) {
    tensors.push_back({term.name, type, {term.size}});
  } else if (shared->shape[0] != term.size) {
    ThrowInvalid("the term '{}' has {} values in one input, and {} in another: rename one", term.name,
                 shared->shape[0], term.size);
  }
}

}  // namespace

PolicyInterface DescribePolicy(const Recipe& bound, std::span<const TensorInfo> inputs,
                               std::span<const TensorInfo> outputs) {
  PolicyInterface own = {.model_inputs = {inputs.begin(), inputs.end()},
                         .model_outputs = {outputs.begin(), outputs.end()},
                         .action = bound.outputs.begin()->first};
  for (const auto& [camera, frames] : bound.cameras) own.cameras.push_back(camera);
  for (const TensorInfo& input : inputs) {
    const InputRecipe& value = bound.inputs.at(input.name);
    if (value.feed == Feed::kState || value.feed == Feed::kNoise)
      own.optional_tensors.push_back(OneStepOf(input, 1));
    if (value.feed == Feed::kTensor && value.terms.empty())
      own.tensors.push_back(OneStepOf(input, value.history.steps));
    for (const Term& term : value.terms) AddTerm(term, input.type, own.tensors);
  }
  const std::vector<std::string> names = JointNames(bound.labels, CountJoints(bound));
  for (size_t joint = 0; joint < names.size(); ++joint)
    own.joints.push_back(names[bound.labels.empty() ? joint : ModelJoint(bound, joint)]);
  return own;
}

}  // namespace assay
