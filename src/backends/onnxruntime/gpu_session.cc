#include "backends/onnxruntime/gpu_session.h"

#include <cstdlib>

#include "base/error.h"

namespace assay {
namespace {

using ProviderSettings = std::map<std::string, std::string>;

// By the API's four functions for one provider's options.
template <typename Options, typename Create, typename Update, typename Append>
void AppendProvider(const OrtLibrary& ort, OrtSessionOptions* session, const ProviderSettings& settings,
                    void (*release)(Options*), Create create, Update update, Append append) {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    if (value.empty()) continue;
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  const OrtOwned<Options> options = ort.Make(release, create);
  ort.Check(update(options.get(), keys.data(), values.data(), keys.size()));
  ort.Check(append(session, options.get()));
}

ProviderSettings TensorRtSettings(const GpuSessionOptions& options) {
  const auto flag = [](bool is_set) { return is_set ? "1" : "0"; };
  return {{"trt_fp16_enable", flag(options.has_fp16)},
          {"trt_layer_norm_fp32_fallback", flag(options.has_fp16)},
          {"trt_int8_enable", flag(options.has_int8)},
          {"trt_max_workspace_size", options.workspace > 0 ? std::to_string(options.workspace) : ""},
          {"trt_engine_cache_enable", flag(!options.plan_folder.empty())},
          {"trt_engine_cache_path", options.plan_folder},
          {"trt_profile_min_shapes", options.least_shapes},
          {"trt_profile_opt_shapes", options.common_shapes},
          {"trt_profile_max_shapes", options.greatest_shapes}};
}

// The CUDA provider takes the nodes that TensorRT leaves.
void AddGpuProviders(const OrtLibrary& ort, OrtSessionOptions* session, const GpuSessionOptions& options) {
  if (options.provider == GpuProvider::kTensorRt) {
    AppendProvider(ort, session, TensorRtSettings(options), ort->ReleaseTensorRTProviderOptions,
                   ort->CreateTensorRTProviderOptions, ort->UpdateTensorRTProviderOptions,
                   ort->SessionOptionsAppendExecutionProvider_TensorRT_V2);
  }
  // TF32 rounds operands to 10 bits, which is not the FP32 that the model asks for.
  AppendProvider(ort, session, {{"use_tf32", "0"}}, ort->ReleaseCUDAProviderOptions,
                 ort->CreateCUDAProviderOptions, ort->UpdateCUDAProviderOptions,
                 ort->SessionOptionsAppendExecutionProvider_CUDA_V2);
  if (!options.may_use_cpu)
    ort.Check(ort->AddSessionConfigEntry(session, "session.disable_cpu_ep_fallback", "1"));
}

}  // namespace

void RequireProvider(const OrtLibrary& ort, GpuProvider provider) {
  try {
    AddGpuProviders(ort, ort.Make(ort->ReleaseSessionOptions, ort->CreateSessionOptions).get(), {provider});
  } catch (const OrtFailure& error) {
    ThrowUnavailable("ONNX Runtime {} cannot load its provider: {}", ort.version(), error.what());
  }
}

std::optional<Runtime> OpenOnGpu(const OrtLibrary& ort, const ModelFiles& model,
                                 const GpuSessionOptions& options) {
  const bool is_tensorrt = options.provider == GpuProvider::kTensorRt;
  // The TensorRT provider has no setting for TF32. NVIDIA's libraries all read this one.
  if (is_tensorrt) setenv("NVIDIA_TF32_OVERRIDE", "0", /*replace=*/1);
  try {
    // ONNX Runtime's optimiser writes operators, and INT32 biases, that TensorRT does not read.
    return Runtime(
        model, {.optimize = !is_tensorrt, .library = &ort, .add_providers = [&](OrtSessionOptions* session) {
                  AddGpuProviders(ort, session, options);
                }});
  } catch (const Error& error) {
    if (options.may_use_cpu ||
        std::string_view(error.what()).find("fallback to CPU EP") == std::string_view::npos)
      throw;
    return std::nullopt;
  }
}

}  // namespace assay
