#include "base/user_cache.h"

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"

namespace assay {
namespace {

std::filesystem::path Folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && cache[0] == '/') return std::filesystem::path(cache) / "assay";
  const char* home = std::getenv("HOME");
  if (home == nullptr || home[0] != '/') ThrowUnavailable("there is no home folder");
  return std::filesystem::path(home) / ".cache/assay";
}

}  // namespace

// A file starts with the hash of the rest.
std::string ReadUserCache(const std::string& name) {
  try {
    const std::string file = ReadFile(Folder() / name);
    const size_t length = HashOf("").size();
    std::string bytes = file.substr(std::min(length, file.size()));
    return file.starts_with(HashOf(bytes)) ? bytes : "";
  } catch (const Error&) {
    return {};
  }
}

void WriteUserCache(const std::string& name, std::string_view bytes) {
  try {
    WriteFileAtomically(Folder() / name, HashOf(bytes).append(bytes));
  } catch (const Error&) {
    return;
  }
}

}  // namespace assay
