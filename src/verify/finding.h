// What a check, or a step of the build, has found.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "assay/verdict.h"
#include "base/error.h"

namespace assay {

struct Finding {
  CheckStatus status = CheckStatus::kSkipped;
  std::string message;
  std::string culprit;  // The input, output, weight or node that --allow CHECK:NAME would name.

  Finding About(std::string name) const { return {status, message, std::move(name)}; }
};

// One check's findings. The worst decides its status.
using Findings = std::vector<Finding>;
using FindingsByCheck = std::map<std::string, Findings>;

// Returns what `function` finds. An error that the model is to blame for becomes a failure.
template <typename Function>
Findings FindingsOf(const Function& function) {
  try {
    return function();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kInternal) throw;
    return {{CheckStatus::kFail, error.what()}};
  }
}

// Told of each long step as it starts.
using Progress = std::function<void(const std::string&)>;

template <typename... Args>
Finding Pass(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {CheckStatus::kPass, Format<Args...>(pattern, arguments...)};
}

template <typename... Args>
Finding Warn(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {CheckStatus::kWarn, Format<Args...>(pattern, arguments...)};
}

template <typename... Args>
Finding Fail(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {CheckStatus::kFail, Format<Args...>(pattern, arguments...)};
}

template <typename... Args>
Finding Skip(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {CheckStatus::kSkipped, Format<Args...>(pattern, arguments...)};
}

}  // namespace assay
