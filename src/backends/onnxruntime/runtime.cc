#include "backends/onnxruntime/runtime.h"

#include <atomic>
#include <future>

#include "backends/onnxruntime/library.h"
#include "backends/onnxruntime/workarounds.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/stopwatch.h"

namespace assay {
namespace {

OrtOwned<OrtSessionOptions> SessionOptionsFor(const OrtLibrary& ort, const ModelFiles& files,
                                              const RuntimeOptions& options) {
  OrtOwned<OrtSessionOptions> result = ort.Make(ort->ReleaseSessionOptions, ort->CreateSessionOptions);
  ort.Check(ort->SetIntraOpNumThreads(result.get(), options.threads));
  ort.Check(ort->SetSessionGraphOptimizationLevel(result.get(),
                                                  options.optimize ? ORT_ENABLE_ALL : ORT_DISABLE_ALL));
  // ONNX Runtime's workers would go on spinning after a run, on the cores that our threads need next.
  ort.Check(ort->AddSessionConfigEntry(result.get(), "session.force_spinning_stop", "1"));
  // Without VNNI, ONNX Runtime's fastest INT8 matmul saturates.
  ort.Check(ort->AddSessionConfigEntry(result.get(), "session.x64quantprecision", "1"));
  if (!options.optimize) {
    ort.Check(ort->DisableCpuMemArena(result.get()));
    ort.Check(ort->DisableMemPattern(result.get()));
  }
  if (options.add_providers) options.add_providers(result.get());

  std::vector<const char*> names;
  std::vector<char*> buffers;
  std::vector<size_t> sizes;
  for (const auto& [name, bytes] : files.external) {
    names.push_back(name.c_str());
    buffers.push_back(const_cast<char*>(bytes.data()));  // It only copies from them.
    sizes.push_back(bytes.size());
  }
  if (!names.empty())
    ort.Check(ort->AddExternalInitializersFromFilesInMemory(result.get(), names.data(), buffers.data(),
                                                            sizes.data(), names.size()));
  return result;
}

// Returns a session's input names or output names, depending on the two API functions given.
template <typename Count, typename Name>
std::vector<std::string> NamesIn(const OrtLibrary& ort, const OrtSession* session, Count get_count,
                                 Name get_name) {
  OrtAllocator* allocator = nullptr;
  ort.Check(ort->GetAllocatorWithDefaultOptions(&allocator));
  size_t count = 0;
  ort.Check(get_count(session, &count));
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) {
    char* name = nullptr;
    ort.Check(get_name(session, i, allocator, &name));
    names.emplace_back(name);
    allocator->Free(allocator, name);
  }
  return names;
}

OrtOwned<OrtValue> Borrow(const OrtLibrary& ort, const OrtMemoryInfo* host, const Tensor& tensor) {
  return ort.Make(ort->ReleaseValue, ort->CreateTensorWithDataAsOrtValue, host,
                  const_cast<std::byte*>(tensor.bytes().data()), tensor.bytes().size(), tensor.shape().data(),
                  tensor.shape().size(), static_cast<ONNXTensorElementDataType>(tensor.type()));
}

// Returns a copy, because the value may alias an input or a weight.
Tensor Own(const OrtLibrary& ort, OrtValue* value, const std::string& name) {
  int is_tensor = 0;
  ort.Check(ort->IsTensor(value, &is_tensor));
  if (is_tensor == 0)
    ThrowUnsupported(
        "the output '{}' is a sequence or a map, not a tensor: export the model with plain outputs", name);
  const auto info = ort.Make(ort->ReleaseTensorTypeAndShapeInfo, ort->GetTensorTypeAndShape, value);
  ONNXTensorElementDataType code = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  ort.Check(ort->GetTensorElementType(info.get(), &code));
  const auto type = static_cast<DataType>(code);
  if (SizeOf(type) == 0)
    ThrowUnsupported("the output '{}' is of type {}: export it as float32", name, NameOf(type));
  size_t rank = 0;
  ort.Check(ort->GetDimensionsCount(info.get(), &rank));
  Shape shape(rank);
  ort.Check(ort->GetDimensions(info.get(), shape.data(), rank));
  void* data = nullptr;
  ort.Check(ort->GetTensorMutableData(value, &data));
  return Tensor::FromBytes(type, shape,
                           {static_cast<const std::byte*>(data), ElementCount(shape) * SizeOf(type)});
}

std::vector<const char*> Pointers(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

// ONNX Runtime has no progress callback, so the run goes on another thread while this thread polls.
template <typename Run>
void RunInterruptibly(const OrtLibrary& ort, OrtRunOptions* options, const Run& run) {
  std::future<void> result = std::async(std::launch::async, run);
  try {
    while (result.wait_for(kPollInterval) == std::future_status::timeout) PollInterrupt();
  } catch (...) {
    ort.Check(ort->RunOptionsSetTerminate(options));
    throw;
  }
  result.get();
}

}  // namespace

struct Runtime::State {
  State(const OrtLibrary& library, OrtOwned<OrtSession> opened) : ort(library), session(std::move(opened)) {}

  const OrtLibrary& ort;
  OrtOwned<OrtSession> session;
  OrtOwned<OrtMemoryInfo> host =
      ort.Make(ort->ReleaseMemoryInfo, ort->CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<std::string> inputs =
      NamesIn(ort, session.get(), ort->SessionGetInputCount, ort->SessionGetInputName);
  std::vector<std::string> outputs =
      NamesIn(ort, session.get(), ort->SessionGetOutputCount, ort->SessionGetOutputName);
  std::atomic<bool> is_quick = false;  // Whether its last run was too short to need interrupting.
};

Runtime::Runtime(const ModelFiles& files, const RuntimeOptions& options) {
  const OrtLibrary& ort = options.library == nullptr ? OwnOrtLibrary() : *options.library;
  try {
    const std::optional<std::string> changed = RewriteForOnnxRuntime(files);
    const std::string& onnx = changed ? *changed : files.onnx;
    state_ = std::make_shared<State>(
        ort, ort.Make(ort->ReleaseSession, ort->CreateSessionFromArray, ort.environment(), onnx.data(),
                      onnx.size(), SessionOptionsFor(ort, files, options).get()));
  } catch (const OrtFailure& error) {
    ThrowUnsupported("ONNX Runtime {} cannot load the model: {}", ort.version(), error.what());
  }
}

Runtime::Runtime(const Graph& graph, const RuntimeOptions& options)
    : Runtime(
          ModelFiles{WriteOnnx(WithHiddenShapes(CanSaturate(graph) ? WithUnsignedWeights(graph) : graph))},
          options) {}

std::vector<Tensor> Runtime::Run(std::span<const Tensor> inputs) const {
  Expect(inputs.size() == state_->inputs.size(), "a tensor for each input");
  const OrtLibrary& ort = state_->ort;
  try {
    std::vector<OrtOwned<OrtValue>> borrowed;
    std::vector<const OrtValue*> given;
    for (const Tensor& input : inputs)
      given.push_back(borrowed.emplace_back(Borrow(ort, state_->host.get(), input)).get());
    const auto options = ort.Make(ort->ReleaseRunOptions, ort->CreateRunOptions);
    std::vector<OrtOwned<OrtValue>> results;
    const auto run = [&] {
      std::vector<OrtValue*> values(state_->outputs.size());
      ort.Check(ort->Run(state_->session.get(), options.get(), Pointers(state_->inputs).data(), given.data(),
                         given.size(), Pointers(state_->outputs).data(), values.size(), values.data()));
      for (OrtValue* value : values) results.emplace_back(value, ort->ReleaseValue);
    };
    PollInterrupt();
    const Stopwatch stopwatch;
    IsInterruptible() && !state_->is_quick ? RunInterruptibly(ort, options.get(), run) : run();
    state_->is_quick = stopwatch.milliseconds() < 4 * kPollInterval.count();
    std::vector<Tensor> outputs;
    outputs.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i)
      outputs.push_back(Own(ort, results[i].get(), state_->outputs[i]));
    return outputs;
  } catch (const OrtFailure& error) {
    ThrowInvalid("ONNX Runtime cannot run the model: {}; check its inputs, or export it again", error.what());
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

std::string RuntimeVersion() { return OrtGetApiBase()->GetVersionString(); }

std::vector<Tensor> EvaluateConstants(const Graph& graph) {
  try {
    return Runtime(graph, {}).Run(std::span<const Tensor>());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    return {};
  }
}

}  // namespace assay
