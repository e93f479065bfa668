// Reading a verdict in a test.
#pragma once

#include <algorithm>
#include <string>

#include "assay/verdict.h"

namespace assay {

// Returns "pass: MESSAGE", or "absent" if the verdict has no such check.
inline std::string OutcomeOf(const Verdict& verdict, const std::string& name) {
  const auto check = std::ranges::find(verdict.checks, name, &Check::name);
  return check == verdict.checks.end() ? "absent"
                                       : std::string(NameOf(check->status)) + ": " + check->message;
}

}  // namespace assay
