#include "base/error.h"

namespace assay {

void Expect(bool condition, const char* what) {
  if (!condition)
    throw Error(ErrorKind::kInternal, Format("a bug in Assay: expected {}; please report it, with the "
                                             "command and what `assay --version` prints",
                                             what));
}

}  // namespace assay
