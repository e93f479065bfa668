// Pipeline::Binding.
#include <algorithm>

#include "base/error.h"
#include "engine/batching.h"
#include "engine/pipeline.h"

namespace assay {

Pipeline::Binding::Binding(const Pipeline& pipeline) : pipeline_(pipeline) {
  const Signature& signature = pipeline.signature();
  for (const Shape& shape : InputShapes(signature, 1)) inputs_.emplace_back(DataType::kFloat32, shape);
  bool is_fixed = true;
  for (const TensorInfo& output : signature.outputs) {
    Shape shape = output.shape;
    if (const std::optional<int> axis = BatchAxisOf(signature, output.name);
        axis && *axis < std::ssize(shape) && shape[*axis] == kOpen)
      shape[*axis] = 1;
    const bool is_dynamic = std::ranges::count(shape, kOpen) > 0;
    outputs_.push_back(is_dynamic ? Tensor() : Tensor(DataType::kFloat32, shape));
    is_fixed = is_fixed && !is_dynamic;
  }
  if (is_fixed && pipeline.main_.stages.size() == 1 && signature.batch.min == 1)
    session_ = pipeline.main_.stages[0].program->NewSession();
}

std::span<float> Pipeline::Binding::Values(const std::string& name) {
  const Signature& signature = pipeline_.signature();
  const auto input = std::ranges::find(signature.inputs, name, &TensorInfo::name);
  if (input != signature.inputs.end()) return inputs_[input - signature.inputs.begin()].values<float>();
  Tensor& output =
      outputs_.at(std::ranges::find(signature.outputs, name, &TensorInfo::name) - signature.outputs.begin());
  if (output.size() == 0)
    ThrowUnsupported("the shape of output '{}' is not fixed: export the policy with a fixed one", name);
  return output.values<float>();
}

void Pipeline::Binding::Run() {
  if (session_ && session_->RunInPlace(inputs_, outputs_)) return;
  const Signature& signature = pipeline_.signature();
  NamedTensors inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) inputs[signature.inputs[i].name] = inputs_[i];
  const NamedTensors outputs = pipeline_.RunInBatches(BindInputs(signature, inputs));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].size() == 0) continue;
    const Tensor floats = outputs.at(signature.outputs[i].name).As(DataType::kFloat32);
    if (floats.size() != outputs_[i].size()) {
      ThrowInvalid("output '{}' came out as {}, not {}", signature.outputs[i].name, ToString(floats.shape()),
                   ToString(outputs_[i].shape()));
    }
    std::ranges::copy(floats.bytes(), outputs_[i].bytes().begin());
  }
}

}  // namespace assay
