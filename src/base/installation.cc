#include "base/installation.h"

#include <dlfcn.h>

#include "base/error.h"

namespace assay {

std::filesystem::path LibraryFolder() {
  static constexpr char kInside = 0;
  Dl_info library{};
  Expect(dladdr(&kInside, &library) != 0, "the library to know its own path");
  return std::filesystem::weakly_canonical(library.dli_fname).parent_path();
}

}  // namespace assay
