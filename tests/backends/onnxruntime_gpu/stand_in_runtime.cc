// A stand-in for onnxruntime-gpu: the CPU build's API, with GPU providers that only take their settings.
//
// Each session leaves N.onnx and N.txt, with its settings, in the folder ASSAY_STAND_IN_SESSIONS. Like the
// real providers, these leave Shape nodes to the CPU, and also nodes whose name has "cpu_only" in it.
// ASSAY_STAND_IN_VERSION is its version. With ASSAY_STAND_IN_FAULT=provider, no provider loads.
#include <dlfcn.h>
#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace {

namespace fs = std::filesystem;

using Settings = std::map<std::string, std::string>;

// Of the session whose options this thread made last.
thread_local Settings current;

const char* Variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

const OrtApi& Cpu() {
  static auto* const kGetBase =
      reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(dlopen(CPU_RUNTIME, RTLD_NOW), "OrtGetApiBase"));
  return *kGetBase()->GetApi(ORT_API_VERSION);
}

template <typename Options>
OrtStatus* CreateProviderOptions(Options** options) noexcept {
  *options = reinterpret_cast<Options*>(new (std::nothrow) Settings);
  return nullptr;
}

template <typename Options>
OrtStatus* UpdateProviderOptions(Options* options, const char* const* keys, const char* const* values,
                                 size_t count) noexcept {
  for (size_t i = 0; i < count; ++i) (*reinterpret_cast<Settings*>(options))[keys[i]] = values[i];
  return nullptr;
}

template <typename Options>
void ReleaseProviderOptions(Options* options) noexcept {
  delete reinterpret_cast<Settings*>(options);
}

template <typename Options>
OrtStatus* AppendProvider(OrtSessionOptions* /*session*/, const Options* options) noexcept {
  if (Variable("ASSAY_STAND_IN_FAULT") == std::string("provider"))
    return Cpu().CreateStatus(ORT_FAIL, "CUDA driver version is insufficient for CUDA runtime version");
  current.merge(Settings(*reinterpret_cast<const Settings*>(options)));
  current["providers"] += std::is_same_v<Options, OrtCUDAProviderOptionsV2> ? "cuda " : "tensorrt ";
  return nullptr;
}

// A plan holds the name of the GPU that built it. Returns false for another's.
bool LoadOrBuildPlan() {
  const fs::path path = fs::path(current["trt_engine_cache_path"]) / "model.engine";
  const std::string gpu = Variable("ASSAY_STAND_IN_GPU");
  std::string plan;
  current["plan"] = std::getline(std::ifstream(path), plan) ? "loaded" : "built";
  if (plan.empty()) std::ofstream(path) << gpu;
  return plan.empty() || plan == gpu;
}

void Record(std::string_view model) {
  const fs::path folder = Variable("ASSAY_STAND_IN_SESSIONS");
  const std::string number = std::to_string(std::distance(fs::directory_iterator(folder), {}) / 2);
  std::ofstream(folder / (number + ".onnx"), std::ios::binary) << model;
  std::ofstream text(folder / (number + ".txt"));
  for (const auto& [key, value] : current) text << key << '=' << value << '\n';
  text << "tf32_override=" << Variable("NVIDIA_TF32_OVERRIDE") << '\n';
}

OrtStatus* CreateSession(const OrtEnv* environment, const void* data, size_t size,
                         const OrtSessionOptions* options, OrtSession** session) noexcept {
  const std::string_view model(static_cast<const char*>(data), size);
  constexpr std::string_view kShapeNode = "\x22\x05Shape";  // A node's op_type field.
  if (current.contains("session.disable_cpu_ep_fallback") &&
      (model.find(kShapeNode) != std::string_view::npos ||
       model.find("cpu_only") != std::string_view::npos)) {
    return Cpu().CreateStatus(ORT_FAIL, "Nodes are assigned to the CPU, but fallback to CPU EP is disabled.");
  }
  if (current.contains("trt_engine_cache_path") && !LoadOrBuildPlan())
    return Cpu().CreateStatus(ORT_EP_FAIL, "TensorRT could not deserialize the engine");
  Record(model);
  return Cpu().CreateSessionFromArray(environment, data, size, options, session);
}

OrtApi StandInApi() {
  OrtApi api = Cpu();
  api.GetAvailableProviders = [](char*** names, int* count) noexcept -> OrtStatus* {
    static std::array known = {"TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"};
    *names = const_cast<char**>(known.data());
    *count = known.size();
    return nullptr;
  };
  api.ReleaseAvailableProviders = [](char** /*names*/, int /*count*/) noexcept -> OrtStatus* {
    return nullptr;
  };
  api.CreateSessionOptions = [](OrtSessionOptions** options) noexcept {
    current.clear();
    return Cpu().CreateSessionOptions(options);
  };
  api.AddSessionConfigEntry = [](OrtSessionOptions* /*options*/, const char* key,
                                 const char* value) noexcept -> OrtStatus* {
    current[key] = value;
    return nullptr;
  };
  api.SetSessionGraphOptimizationLevel = [](OrtSessionOptions* options,
                                            GraphOptimizationLevel level) noexcept {
    current["optimization"] = std::to_string(level);
    return Cpu().SetSessionGraphOptimizationLevel(options, level);
  };
  api.CreateCUDAProviderOptions = CreateProviderOptions;
  api.UpdateCUDAProviderOptions = UpdateProviderOptions;
  api.ReleaseCUDAProviderOptions = ReleaseProviderOptions;
  api.SessionOptionsAppendExecutionProvider_CUDA_V2 = AppendProvider;
  api.CreateTensorRTProviderOptions = CreateProviderOptions;
  api.UpdateTensorRTProviderOptions = UpdateProviderOptions;
  api.ReleaseTensorRTProviderOptions = ReleaseProviderOptions;
  api.SessionOptionsAppendExecutionProvider_TensorRT_V2 = AppendProvider;
  api.CreateSessionFromArray = CreateSession;
  return api;
}

}  // namespace

const OrtApiBase* OrtGetApiBase() noexcept {
  static const OrtApiBase kBase = {
      .GetApi =
          [](uint32_t /*version*/) noexcept {
            static const OrtApi kApi = StandInApi();
            return &kApi;
          },
      .GetVersionString = []() noexcept { return Variable("ASSAY_STAND_IN_VERSION", "1.18.0"); }};
  return &kBase;
}
