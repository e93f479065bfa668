#include "backends/onnxruntime/runtime.h"

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>

#include "backends/onnxruntime/unsigned_weights.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/stopwatch.h"

namespace assay {
namespace {

// Its makers' library would store an identifier in the home folder and send usage data, from the moment that an
// Ort::Env is made. Only this variable prevents that. It is set on loading, before any thread of ours can read it.
[[gnu::constructor]] void DisableTelemetry() { setenv("ORT_DISABLE_TELEMETRY", "1", /*replace=*/0); }

// Failures reach the user as errors, so its log stays silent.
const Ort::Env& Environment() {
  static const auto* const kEnvironment = [] {
    auto* environment = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "assay");  // Sessions may outlive statics.
    environment->DisableTelemetryEvents();
    return environment;
  }();
  return *kEnvironment;
}

// Without the source path and C++ signature that it puts before the cause.
std::string Cause(const Ort::Exception& error) {
  std::string message = error.what();
  for (const std::string_view suffix : {".cc:", ".h:"}) {
    const size_t file = message.find(suffix);
    const size_t signature = message.find(") ", file);
    if (signature == std::string::npos) continue;
    const size_t path = message.rfind(' ', file) + 1;
    message.erase(path, signature + 2 - path);
  }
  std::ranges::replace(message, '\n', ' ');
  return message.substr(0, message.find_last_not_of(' ') + 1);
}

Ort::SessionOptions SessionOptionsFor(const ModelFiles& files, const RuntimeOptions& options) {
  Ort::SessionOptions result;
  result.SetIntraOpNumThreads(options.threads);
  result.SetGraphOptimizationLevel(options.optimize ? ORT_ENABLE_ALL : ORT_DISABLE_ALL);
  // Its workers would go on spinning after a run, on the cores that our own threads need next.
  result.AddConfigEntry("session.force_spinning_stop", "1");
  // Without VNNI, its fastest 8-bit product saturates.
  result.AddConfigEntry("session.x64quantprecision", "1");
  if (!options.optimize) result.DisableCpuMemArena().DisableMemPattern();

  std::vector<std::string> names;
  std::vector<char*> buffers;
  std::vector<size_t> sizes;
  for (const auto& [name, bytes] : files.external) {
    names.push_back(name);
    buffers.push_back(const_cast<char*>(bytes.data()));  // It only copies from them.
    sizes.push_back(bytes.size());
  }
  if (!names.empty()) result.AddExternalInitializersFromFilesInMemory(names, buffers, sizes);
  return result;
}

Ort::Value Borrow(const Tensor& tensor) {
  static const Ort::MemoryInfo kHost = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  return Ort::Value::CreateTensor(kHost, const_cast<std::byte*>(tensor.bytes().data()), tensor.bytes().size(),
                                  tensor.shape().data(), tensor.shape().size(),
                                  static_cast<ONNXTensorElementDataType>(tensor.type()));
}

// A copy: the value may be an input or a weight, passed through.
Tensor Own(const Ort::Value& value, const std::string& name) {
  if (!value.IsTensor())
    ThrowUnsupported(
        "the output '{}' is a sequence or a map, not a tensor: export the model with plain outputs", name);
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const auto type = static_cast<DataType>(info.GetElementType());
  if (SizeOf(type) == 0)
    ThrowUnsupported("the output '{}' is of type {}: export it as float32", name, NameOf(type));
  const auto* data = static_cast<const std::byte*>(value.GetTensorRawData());
  return Tensor::FromBytes(type, info.GetShape(), {data, info.GetElementCount() * SizeOf(type)});
}

std::vector<const char*> Pointers(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

// It cannot call us back, so it runs on another thread while this one polls.
template <typename Run>
std::vector<Ort::Value> RunInterruptibly(Ort::RunOptions& options, const Run& run) {
  std::future<std::vector<Ort::Value>> result = std::async(std::launch::async, run);
  try {
    while (result.wait_for(kPollInterval) == std::future_status::timeout) PollInterrupt();
  } catch (...) {
    options.SetTerminate();
    throw;
  }
  return result.get();
}

}  // namespace

struct Runtime::State {
  explicit State(Ort::Session opened) : session(std::move(opened)) {}

  Ort::Session session;
  std::vector<std::string> inputs = session.GetInputNames();
  std::vector<std::string> outputs = session.GetOutputNames();
  std::atomic<bool> is_quick = false;  // Whether its last run was too short to need interrupting.
};

Runtime::Runtime(const ModelFiles& files, const RuntimeOptions& options) {
  try {
    const Ort::Env& environment = Environment();
    const std::optional<std::string> changed = RewriteForOnnxRuntime(files);
    const std::string& onnx = changed ? *changed : files.onnx;
    state_ = std::make_shared<State>(
        Ort::Session(environment, onnx.data(), onnx.size(), SessionOptionsFor(files, options)));
  } catch (const Ort::Exception& error) {
    ThrowUnsupported("ONNX Runtime {} cannot load the model: {}", RuntimeVersion(), Cause(error));
  }
}

Runtime::Runtime(const Graph& graph, const RuntimeOptions& options)
    : Runtime(ModelFiles{WriteOnnx(CanSaturate(graph) ? WithUnsignedWeights(graph) : graph)}, options) {}

std::vector<Tensor> Runtime::Run(std::span<const Tensor> inputs) const {
  Expect(inputs.size() == state_->inputs.size(), "a tensor for each input");
  try {
    std::vector<Ort::Value> values;
    for (const Tensor& input : inputs) values.push_back(Borrow(input));
    Ort::RunOptions options;
    const auto run = [&] {
      return state_->session.Run(options, Pointers(state_->inputs).data(), values.data(), values.size(),
                                 Pointers(state_->outputs).data(), state_->outputs.size());
    };
    PollInterrupt();
    const Stopwatch stopwatch;
    values = IsInterruptible() && !state_->is_quick ? RunInterruptibly(options, run) : run();
    state_->is_quick = stopwatch.milliseconds() < 4 * kPollInterval.count();
    std::vector<Tensor> outputs;
    outputs.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i) outputs.push_back(Own(values[i], state_->outputs[i]));
    return outputs;
  } catch (const Ort::Exception& error) {
    ThrowInvalid("ONNX Runtime cannot run the model: {}; check its inputs, or export it again", Cause(error));
  }
}

NamedTensors Runtime::Run(const NamedTensors& inputs) const {
  std::vector<Tensor> ordered;
  ordered.reserve(inputs.size());
  for (const std::string& name : state_->inputs) ordered.push_back(inputs.at(name));
  NamedTensors outputs;
  for (size_t i = 0; const Tensor& output : Run(ordered)) outputs[state_->outputs[i++]] = output;
  return outputs;
}

std::string RuntimeVersion() { return Ort::GetVersionString(); }

std::vector<Tensor> EvaluateConstants(const Graph& graph) {
  try {
    return Runtime(graph, {}).Run(std::span<const Tensor>());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    return {};
  }
}

}  // namespace assay
