#include "backends/onnxruntime/gpu_library.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <sstream>

#include "assay/inspect.h"
#include "base/error.h"
#include "base/shared_libraries.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

using Paths = std::vector<fs::path>;

constexpr const char* kRuntimeVariable = "ASSAY_ONNXRUNTIME_GPU";

struct GivenFolders {
  std::mutex mutex;
  Paths folders;
};

GivenFolders& GivenByCaller() {
  static GivenFolders given;
  return given;
}

bool IsThere(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// Code is never loaded from the current folder merely because a list has an empty or a relative entry.
Paths FoldersIn(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value == nullptr ? "" : value);
  Paths folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  return folders;
}

Paths EntriesStarting(const fs::path& folder, std::string_view start) {
  Paths entries;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(start)) entries.push_back(entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

// Returns the prefixes of Python environments and of the system, with the active environments first.
Paths Prefixes() {
  Paths prefixes = FoldersIn("VIRTUAL_ENV");
  std::ranges::move(FoldersIn("CONDA_PREFIX"), std::back_inserter(prefixes));
  const Paths programs = FoldersIn("PATH");
  const auto python =
      std::ranges::find_if(programs, [](const fs::path& folder) { return IsThere(folder / "python3"); });
  if (python != programs.end()) prefixes.push_back((*python / "..").lexically_normal());
  for (const fs::path& home : FoldersIn("HOME")) prefixes.push_back(home / ".local");
  prefixes.insert(prefixes.end(), {"/usr/local", "/usr"});
  return prefixes;
}

Paths PackageFolders() {
  Paths folders;
  {
    const std::scoped_lock lock(GivenByCaller().mutex);
    folders = GivenByCaller().folders;
  }
  // Where Assay is itself a package, its libraries are in assay/lib.
  if (const fs::path package = LibraryFolder().parent_path(); IsThere(package / "__init__.py"))
    folders.push_back(package.parent_path());
  std::ranges::move(FoldersIn("PYTHONPATH"), std::back_inserter(folders));
  for (const fs::path& prefix : Prefixes()) {
    for (const fs::path& python : EntriesStarting(prefix / "lib", "python3"))
      folders.insert(folders.end(), {python / "site-packages", python / "dist-packages"});
  }
  return folders;
}

fs::path RuntimeIn(const fs::path& folder) {
  const Paths libraries = EntriesStarting(folder, "libonnxruntime.so");
  if (libraries.empty()) {
    ThrowUnavailable(
        "the onnxruntime-gpu in '{}' has no libonnxruntime.so, which older wheels lack: upgrade it, or set "
        "{} to the folder of an ONNX Runtime release archive",
        folder.string(), std::string_view(kRuntimeVariable));
  }
  return libraries.front();
}

fs::path NamedRuntime(const fs::path& named) {
  std::error_code ignored;
  if (fs::is_regular_file(named, ignored)) return fs::absolute(named);
  for (const char* inner : {"", "lib", "capi", "onnxruntime/capi"}) {
    if (IsThere(named / inner / kCudaProviderFile)) return RuntimeIn(fs::absolute(named / inner));
  }
  ThrowUnavailable(
      "{} is '{}', which {}: name the folder or the libonnxruntime.so of onnxruntime-gpu",
      std::string_view(kRuntimeVariable), named.string(),
      IsThere(named) ? Format("has no {}", std::string_view(kCudaProviderFile)) : "does not exist");
}

}  // namespace

void SetPackageFolders(std::vector<fs::path> folders) {
  std::erase_if(folders, [](const fs::path& folder) { return folder.is_relative(); });
  const std::scoped_lock lock(GivenByCaller().mutex);
  GivenByCaller().folders = std::move(folders);
}

fs::path FindGpuRuntime() {
  if (const char* named = std::getenv(kRuntimeVariable); named != nullptr && *named != '\0')
    return NamedRuntime(named);
  Paths folders = PackageFolders();
  for (fs::path& folder : folders) folder /= "onnxruntime/capi";
  std::ranges::move(FoldersIn("LD_LIBRARY_PATH"), std::back_inserter(folders));
  for (const fs::path& prefix : Prefixes()) folders.push_back(prefix / "lib");
  for (const fs::path& folder : folders) {
    if (IsThere(folder / kCudaProviderFile)) return RuntimeIn(folder);
  }
  ThrowUnavailable(
      "no onnxruntime-gpu was found: run `pip install 'onnxruntime-gpu[cuda,cudnn]'`, or set {} to its "
      "folder",
      std::string_view(kRuntimeVariable));
}

std::vector<fs::path> NvidiaLibraryFolders(const fs::path& runtime) {
  Paths packages = PackageFolders();
  packages.insert(packages.begin(), runtime.parent_path().parent_path().parent_path());
  Paths folders = {runtime.parent_path()};
  for (const fs::path& package : packages) {
    for (const fs::path& library : EntriesStarting(package / "nvidia", ""))
      folders.push_back(library / "lib");
    folders.push_back(package / "tensorrt_libs");
  }
  for (const fs::path& prefix : FoldersIn("CONDA_PREFIX")) folders.push_back(prefix / "lib");
  return folders;
}

}  // namespace assay
