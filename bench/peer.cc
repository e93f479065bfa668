#include "peer.h"

#include <core/session/onnxruntime_cxx_api.h>
#include <core/session/onnxruntime_session_options_config_keys.h>

#include <vector>

namespace assay::bench {
namespace {

// With its open dimensions fixed, ONNX Runtime folds a model's shape arithmetic, as Assay does.
void FixDimensions(const Ort::Env& environment, const std::filesystem::path& model,
                   const NamedTensors& inputs, Ort::SessionOptions& options) {
  Ort::SessionOptions plain;
  plain.SetGraphOptimizationLevel(ORT_DISABLE_ALL).SetIntraOpNumThreads(1);
  const Ort::Session session(environment, model.c_str(), plain);
  const std::vector<std::string> names = session.GetInputNames();
  for (size_t i = 0; i < names.size(); ++i) {
    const Ort::TypeInfo type = session.GetInputTypeInfo(i);
    const std::vector<const char*> symbols = type.GetTensorTypeAndShapeInfo().GetSymbolicDimensions();
    for (size_t axis = 0; axis < symbols.size(); ++axis) {
      if (*symbols[axis] == '\0') continue;
      const int64_t length = inputs.at(names[i]).shape().at(axis);
      Ort::ThrowOnError(Ort::GetApi().AddFreeDimensionOverrideByName(options, symbols[axis], length));
    }
  }
}

}  // namespace

struct Peer::State {
  Ort::Env environment{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session{nullptr};
  NamedTensors tensors;  // They own the names and the memory that `inputs` use.
  std::vector<const char*> input_names;
  std::vector<Ort::Value> inputs;
  std::vector<std::string> output_strings;
  std::vector<const char*> output_names;
  std::vector<Ort::Value> outputs;
};

Peer::Peer(const std::filesystem::path& model, NamedTensors inputs, int threads)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.tensors = std::move(inputs);

  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_ENABLE_ALL).SetIntraOpNumThreads(threads);
  options.AddConfigEntry(kOrtSessionOptionsConfigAllowIntraOpSpinning, "1");
  options.AddConfigEntry(kOrtSessionOptionsConfigSetDenormalAsZero, "1");
  FixDimensions(state.environment, model, state.tensors, options);
  state.session = Ort::Session(state.environment, model.c_str(), options);

  const Ort::MemoryInfo host = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  for (auto& [name, tensor] : state.tensors) {
    state.input_names.push_back(name.c_str());
    state.inputs.push_back(Ort::Value::CreateTensor(host, tensor.bytes().data(), tensor.bytes().size(),
                                                    tensor.shape().data(), tensor.shape().size(),
                                                    static_cast<ONNXTensorElementDataType>(tensor.type())));
  }
  state.output_strings = state.session.GetOutputNames();
  for (const std::string& name : state.output_strings) state.output_names.push_back(name.c_str());
}

Peer::~Peer() = default;

std::string Peer::Version() { return Ort::GetVersionString(); }

void Peer::Run() {
  State& state = *state_;
  state.outputs.clear();  // First, so that the arena can use their memory again.
  state.outputs =
      state.session.Run(Ort::RunOptions(nullptr), state.input_names.data(), state.inputs.data(),
                        state.inputs.size(), state.output_names.data(), state.output_names.size());
}

NamedTensors Peer::Outputs() const {
  NamedTensors tensors;
  for (size_t i = 0; i < state_->outputs.size(); ++i) {
    const Ort::Value& value = state_->outputs[i];
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    const std::span bytes(static_cast<const std::byte*>(value.GetTensorRawData()),
                          value.GetTensorSizeInBytes());
    tensors[state_->output_strings[i]] =
        Tensor::FromBytes(static_cast<DataType>(info.GetElementType()), info.GetShape(), bytes);
  }
  return tensors;
}

}  // namespace assay::bench
