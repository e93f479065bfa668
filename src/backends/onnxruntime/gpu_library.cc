#include "backends/onnxruntime/gpu_library.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/error.h"
#include "base/shared_libraries.h"
#include "base/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDriverFile = "libcuda.so.1";

bool IsLoaded(const fs::path& library) { return dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

// A provider belongs to the first runtime that loads it, and finds that runtime through one global symbol.
// Python's `onnxruntime` module is a runtime of its own.
void RequireProvidersUnclaimed(const fs::path& runtime) {
  const fs::path folder = runtime.parent_path();
  Dl_info bridge{};
  void* symbol = dlsym(RTLD_DEFAULT, "Provider_GetHost");
  std::error_code ignored;
  const bool has_other_bridge = symbol != nullptr && dladdr(symbol, &bridge) != 0 &&
                                !fs::equivalent(fs::path(bridge.dli_fname).parent_path(), folder, ignored);
  if (has_other_bridge || (IsLoaded(folder / kCudaProviderFile) && !IsLoaded(runtime))) {
    ThrowUnavailable(
        "another ONNX Runtime in this process, such as Python's `onnxruntime` module, holds the providers "
        "that '{}' needs: use Assay in a process of its own",
        runtime.string());
  }
}

struct UserRuntime {
  fs::path path;
  OrtLibrary ort;
};

UserRuntime OpenUserRuntime() {
  const fs::path path = FindGpuRuntime();
  RequireProvidersUnclaimed(path);
  // By its path, and locally: it has the same name and the same symbols as ours.
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr)
    ThrowUnavailable("'{}' cannot be loaded: {}", path.string(), std::string_view(dlerror()));
  auto* get_base = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(handle, "OrtGetApiBase"));
  if (get_base == nullptr)
    ThrowUnavailable("'{}' is not ONNX Runtime: name its libonnxruntime.so", path.string());

  const OrtApiBase& base = *get_base();
  std::istringstream text(base.GetVersionString());
  std::array<int, 2> version{};
  char point = 0;
  text >> version[0] >> point >> version[1];
  if (version < std::array{1, kOrtApiVersion}) {
    ThrowUnavailable("'{}' is ONNX Runtime {}, which cannot turn TF32 off: upgrade it to 1.{} or later",
                     path.string(), text.str(), kOrtApiVersion);
  }
  try {
    return {path, OrtLibrary(base)};
  } catch (const OrtFailure& error) {
    ThrowUnavailable("'{}' does not start: {}", path.string(), error.what());
  }
}

bool HasProvider(const OrtLibrary& ort, std::string_view name) {
  char** names = nullptr;
  int count = 0;
  ort.Check(ort->GetAvailableProviders(&names, &count));
  const bool is_listed = std::ranges::count(std::span(names, count), name) > 0;
  ort.Check(ort->ReleaseAvailableProviders(names, count));
  return is_listed;
}

// Once a library is loaded, the provider finds it by its name, wherever it came from.
bool Preload(const std::string& name, const std::vector<fs::path>& folders) {
  const auto loads = [](const fs::path& library) {
    return dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr;
  };
  return IsLoaded(name) ||
         std::ranges::any_of(folders, [&](const fs::path& folder) { return loads(folder / name); }) ||
         loads(name);
}

std::vector<std::string> MissingLibraries(const fs::path& runtime, const std::vector<fs::path>& providers) {
  std::vector<std::string> names;
  for (const fs::path& provider : providers) {
    for (const std::string& name : NeededLibraries(provider)) {
      // The runtime loads its own parts itself, and in its own order.
      if (name != kDriverFile && !name.starts_with("libonnxruntime") && std::ranges::count(names, name) == 0)
        names.push_back(name);
    }
  }
  // Newer providers load cuDNN only when a convolution runs.
  if (std::ranges::none_of(names, [](const std::string& name) { return name.starts_with("libcudnn.so"); }))
    names.emplace_back("libcudnn.so.9");
  const std::vector<fs::path> folders = NvidiaLibraryFolders(runtime);
  // One of them may need another that comes later.
  while (std::erase_if(names, [&](const std::string& name) { return Preload(name, folders); }) > 0) {
  }
  return names;
}

// The first GPU, by the driver's own API. Throws if there is none.
std::string DescribeGpu() {
  constexpr int kMajorAttribute = 75;
  constexpr int kMinorAttribute = 76;
  constexpr int kNoDevice = 100;
  void* driver = dlopen(kDriverFile, RTLD_NOW | RTLD_LOCAL);
  if (driver == nullptr)
    ThrowUnavailable("there is no NVIDIA driver on this machine ({} was not found)",
                     std::string_view(kDriverFile));
  const auto call = [&]<typename... Arguments>(const char* name, Arguments... arguments) {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
    if (function == nullptr)
      ThrowUnavailable("the NVIDIA driver has no {}: upgrade it", std::string_view(name));
    const int status = function(arguments...);
    if (status == kNoDevice)
      ThrowUnavailable("the NVIDIA driver finds no GPU: see `nvidia-smi` and CUDA_VISIBLE_DEVICES");
    if (status != 0)
      ThrowUnavailable("the NVIDIA driver's {} failed with error {}: see `nvidia-smi`",
                       std::string_view(name), status);
  };
  int device = 0;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  call("cuInit", 0U);
  call("cuDeviceGet", &device, 0);
  call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  call("cuDeviceGetAttribute", &major, kMajorAttribute, device);
  call("cuDeviceGetAttribute", &minor, kMinorAttribute, device);
  return Format("{} (sm_{}{})", std::string_view(name.data()), major, minor);
}

}  // namespace

GpuLibrary LoadGpuLibrary(GpuProvider provider) {
  static const auto* const kRuntime = new UserRuntime(OpenUserRuntime());
  const auto& [path, ort] = *kRuntime;
  const std::string found =
      Format("ONNX Runtime {} is loaded from '{}'", ort.version(), path.parent_path().string());

  std::vector<fs::path> providers;
  const auto require = [&](std::string_view name, const char* file) {
    providers.push_back(kRuntime->path.parent_path() / file);
    std::error_code ignored;
    if (HasProvider(kRuntime->ort, name) && fs::exists(providers.back(), ignored)) return;
    ThrowUnavailable("{}, but it has no {} ({}): install an onnxruntime-gpu with that provider", found, name,
                     std::string_view(file));
  };
  require("CUDAExecutionProvider", kCudaProviderFile);
  if (provider == GpuProvider::kTensorRt) require("TensorrtExecutionProvider", kTensorRtProviderFile);

  std::vector<std::string> problems;
  if (const std::vector<std::string> missing = MissingLibraries(path, providers); !missing.empty()) {
    problems.push_back(Format(
        "it needs {}: install NVIDIA's packages for them beside it, or add their folder to LD_LIBRARY_PATH",
        Join(missing, ", ")));
  }
  try {
    const std::string device = DescribeGpu();
    if (problems.empty()) return {ort, device};
  } catch (const Error& error) {
    problems.insert(problems.begin(), error.what());
  }
  ThrowUnavailable("{}, but {}", found, Join(problems, "; and "));
}

}  // namespace assay
