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

// The most that changing one input alone moves the outputs, in the units that docs/gate.md gives.
struct Sensitivity {
  std::string input;  // Its name, or "images[2]" for one frame of a stack.
  double model = 0;
  double engine = 0;  // Infinite if the change made the engine's output NaN or infinite.
};

struct Verdict {
  // What the checks ran on. They say nothing about any other target or version.
  std::string target;  // Such as "cpu AVX2".
  std::string version;
  std::vector<Check> checks;
  std::vector<std::string> allowed;      // The failures that were waived, as "CHECK" or "CHECK:NAME".
  std::vector<Sensitivity> sensitivity;  // Empty if that check did not run.

  bool passed() const {
    return std::ranges::none_of(checks,
                                [](const Check& check) { return check.status == CheckStatus::kFail; });
  }
};

}  // namespace assay
