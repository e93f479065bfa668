#include "backends/registry.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "assay/inspect.h"
#include "backends/cpu/backend.h"
#include "backends/half_simulator.h"
#include "backends/onnxruntime/backend.h"
#include "base/error.h"
#include "base/shared_libraries.h"
#include "base/text.h"

namespace assay {
namespace {

constexpr std::string_view kModulePrefix = "libassay_";

struct Vendor {
  std::string_view backend;
  std::string_view sdk;
};

constexpr auto kVendors = std::to_array<Vendor>(
    {{"cuda", "CUDA 12.6 or later and cuDNN 9"}, {"tensorrt", "TensorRT"}, {"hailo", "HailoRT"}});

std::vector<std::filesystem::path> ModuleFolders() {
  std::vector<std::filesystem::path> folders;
  const char* listed = std::getenv("ASSAY_MODULE_PATH");
  std::istringstream list(listed == nullptr ? "" : listed);
  for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  folders.push_back(LibraryFolder());
  return folders;
}

// Names come from engine files, so they are matched against what is there, and never made into paths.
std::map<std::string, std::filesystem::path> Modules() {
  std::map<std::string, std::filesystem::path> modules;
  for (const std::filesystem::path& folder : ModuleFolders()) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const std::string stem = entry.path().stem();
      if (entry.path().extension() == ".so" && stem.starts_with(kModulePrefix)) {
        modules.try_emplace(stem.substr(kModulePrefix.size()), entry.path());
      }
    }
  }
  return modules;
}

// The module is never unloaded: programs and exceptions may point into it.
void* OpenModule(const std::filesystem::path& path) {
  // NVIDIA's libraries take a second to load, which a machine without a driver should not pay at every build.
  if (path.parent_path() == LibraryFolder() &&
      (path.stem() == "libassay_cuda" || path.stem() == "libassay_tensorrt") &&
      dlopen("libcuda.so.1", RTLD_NOW) == nullptr) {
    ThrowUnavailable(
        "there is no NVIDIA driver on this machine (libcuda.so.1 was not found): install one to use a GPU");
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) {
    const std::string cause = dlerror();
    // HailoRT's library has its full version in its name, so any upgrade takes it away.
    if (cause.starts_with("libhailort.so"))
      ThrowUnavailable(
          "it was built for a HailoRT that is not here: {}; build the module again, against the installed "
          "one",
          cause);
    ThrowUnavailable(
        "a library that it needs cannot be loaded: {}; install it, or add its folder to LD_LIBRARY_PATH",
        cause);
  }
  auto* version = reinterpret_cast<ModuleVersionFunction*>(dlsym(module, "AssayModuleVersion"));
  if (version == nullptr || dlsym(module, "AssayBackend") == nullptr)
    ThrowUnavailable("'{}' is not a back-end module: remove it", path.string());
  if (version() != Version()) {
    ThrowUnavailable("'{}' was built for Assay {}, and this is {}: compile it again", path.string(),
                     std::string_view(version()), Version());
  }
  return module;
}

const Backend& Load(const std::filesystem::path& path) {
  return *reinterpret_cast<ModuleBackendFunction*>(dlsym(OpenModule(path), "AssayBackend"))();
}

}  // namespace

std::vector<std::string> BackendNames() {
  std::vector<std::string> names = {"cpu"};
  for (const auto& [name, path] : Modules()) names.push_back(name);
  names.insert(names.end(), {"onnxruntime", "onnxruntime-cuda", "onnxruntime-tensorrt"});
  return names;
}

const Backend& FindBackend(const std::string& name) {
  if (name == "cpu") return CpuBackend();
  if (name == "onnxruntime") return OnnxRuntimeBackend();
  if (name == kHalfSimulator) return HalfSimulator();
  if (name == kBf16Simulator) return Bf16Simulator();
  const std::string absent = Format("the back end '{}' is not present", name);
  if (name == "onnxruntime-cuda") return WithContext(absent, OnnxRuntimeCudaBackend);
  if (name == "onnxruntime-tensorrt") return WithContext(absent, OnnxRuntimeTensorRtBackend);
  const auto modules = Modules();
  if (const auto found = modules.find(name); found != modules.end()) {
    return WithContext(absent, [&]() -> const Backend& { return Load(found->second); });
  }
  const std::vector<std::string> names = BackendNames();
  if (const auto* vendor = std::ranges::find(kVendors, name, &Vendor::backend); vendor != kVendors.end()) {
    ThrowUnavailable(
        "the back end '{}' is not present: this Assay was compiled without its SDK. Install {}. Then run the "
        "archive's `assay-build-module {}`, or compile Assay again",
        name, vendor->sdk, name);
  }
  ThrowInvalid("there is no back end '{}'{}: this Assay has {}", name,
               Suggestion(name == "gpu" ? "cuda" : name, names), QuotedList(names));
}

std::optional<std::vector<StreamFault>> AuditHef(const Graph& graph, const Precompiled& hef) {
  const auto modules = Modules();
  if (!modules.contains(kHailoBackend)) return std::nullopt;
  try {
    auto* audit =
        reinterpret_cast<HefAuditFunction*>(dlsym(OpenModule(modules.at(kHailoBackend)), "AssayAuditHef"));
    std::vector<StreamFault> faults;
    return audit != nullptr && audit(graph, hef, faults) ? std::optional(faults) : std::nullopt;
  } catch (const Error& error) {
    // The board's HailoRT may be newer than this machine's, so the board decides.
    if (error.kind() != ErrorKind::kUnavailable) throw;
    return std::nullopt;
  }
}

std::vector<BackendInfo> ListBackends() {
  std::vector<BackendInfo> list;
  std::vector<std::string> names = BackendNames();
  for (const Vendor& vendor : kVendors) {
    if (std::ranges::count(names, vendor.backend) == 0) names.emplace_back(vendor.backend);
  }
  for (const std::string& name : names) {
    try {
      list.push_back({name, true, FindBackend(name).Target()});
    } catch (const Error& error) {
      list.push_back({name, false, error.what()});
    }
  }
  return list;
}

}  // namespace assay
