// What the gate found out about an engine.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

enum class CheckStatus { kPass, kWarn, kFail, kSkipped };

// "pass", "warn", "fail" or "skipped".
std::string_view NameOf(CheckStatus status);

struct Check {
  std::string name;
  CheckStatus status = CheckStatus::kSkipped;
  std::string message;
};

struct Verdict {
  // What the checks ran on. They say nothing about any other target or version.
  std::string target;  // Such as "cpu AVX2".
  std::string version;
  std::vector<Check> checks;
  std::vector<std::string> allowed;  // The failures that were waived, as "CHECK" or "CHECK:NAME".

  bool passed() const {
    return std::ranges::none_of(checks,
                                [](const Check& check) { return check.status == CheckStatus::kFail; });
  }
};

}  // namespace assay
