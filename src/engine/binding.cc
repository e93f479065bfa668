// Pipeline::Binding.
#include <algorithm>

#include "base/error.h"
#include "engine/batching.h"
#include "engine/pipeline.h"

namespace assay {

Pipeline::Binding::Binding(const Pipeline& pipeline, const Manifest& manifest)
    : pipeline_(pipeline), manifest_(manifest) {
  for (const Shape& shape : InputShapes(manifest, 1)) inputs_.emplace_back(DataType::kFloat32, shape);
  bool is_fixed = true;
  for (const TensorInfo& output : manifest.info.outputs) {
    Shape shape = output.shape;
    if (const std::optional<int> axis = BatchAxisOf(manifest, output.name);
        axis && *axis < std::ssize(shape) && shape[*axis] == kOpen)
      shape[*axis] = 1;
    const bool is_open = std::ranges::count(shape, kOpen) > 0;
    outputs_.push_back(is_open ? Tensor() : Tensor(DataType::kFloat32, shape));
    is_fixed = is_fixed && !is_open;
  }
  if (is_fixed && pipeline.main_.stages.size() == 1 && manifest.info.batch.min == 1)
    session_ = pipeline.main_.stages[0].program->NewSession();
}

std::span<float> Pipeline::Binding::Values(const std::string& name) {
  const EngineInfo& info = manifest_.info;
  const auto input = std::ranges::find(info.inputs, name, &TensorInfo::name);
  if (input != info.inputs.end()) return inputs_[input - info.inputs.begin()].values<float>();
  Tensor& output =
      outputs_.at(std::ranges::find(info.outputs, name, &TensorInfo::name) - info.outputs.begin());
  if (output.size() == 0)
    ThrowUnsupported("the shape of output '{}' is not fixed: export the policy with a fixed one", name);
  return output.values<float>();
}

void Pipeline::Binding::Run() {
  if (session_ && session_->RunInPlace(inputs_, outputs_)) return;
  const EngineInfo& info = manifest_.info;
  NamedTensors inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) inputs[info.inputs[i].name] = inputs_[i];
  const NamedTensors outputs = RunInBatches(manifest_, pipeline_, BindInputs(manifest_, inputs));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].size() == 0) continue;
    const Tensor floats = outputs.at(info.outputs[i].name).As(DataType::kFloat32);
    if (floats.size() != outputs_[i].size()) {
      ThrowInvalid("output '{}' came out as {}, not {}", info.outputs[i].name, ToString(floats.shape()),
                   ToString(outputs_[i].shape()));
    }
    std::ranges::copy(floats.bytes(), outputs_[i].bytes().begin());
  }
}

}  // namespace assay
