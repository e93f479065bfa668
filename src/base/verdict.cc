#include "assay/verdict.h"

#include <array>

namespace assay {

std::string_view NameOf(CheckStatus status) {
  constexpr std::array<std::string_view, 4> kNames = {"pass", "warn", "fail", "skipped"};
  return kNames.at(static_cast<size_t>(status));
}

}  // namespace assay
