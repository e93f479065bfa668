#include "base/error.h"

namespace assay {

std::string FormatArguments(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

void Expect(bool condition, const char* what) {
  if (!condition)
    throw Error(ErrorKind::kInternal, Format("a bug in Assay: expected {}; please report it, with the "
                                             "command and what `assay --version` prints",
                                             what));
}

}  // namespace assay
