// Throwing errors. A message says where, what was found, what was needed, and what to do.
#pragma once

#include <string>
#include <string_view>

#include "assay/error.h"
#include "base/format.h"  // IWYU pragma: export

namespace assay {

template <typename... Args>
[[noreturn]] void ThrowInvalid(FormatPattern<Args...> pattern, const Args&... arguments) {
  throw Error(ErrorKind::kInvalid, Format<Args...>(pattern, arguments...));
}

template <typename... Args>
[[noreturn]] void ThrowUnsupported(FormatPattern<Args...> pattern, const Args&... arguments) {
  throw Error(ErrorKind::kUnsupported, Format<Args...>(pattern, arguments...));
}

template <typename... Args>
[[noreturn]] void ThrowUnavailable(FormatPattern<Args...> pattern, const Args&... arguments) {
  throw Error(ErrorKind::kUnavailable, Format<Args...>(pattern, arguments...));
}

template <typename... Args>
[[noreturn]] void ThrowFailedCheck(FormatPattern<Args...> pattern, const Args&... arguments) {
  throw Error(ErrorKind::kFailedCheck, Format<Args...>(pattern, arguments...));
}

// For our own bugs, never for a user's input. Checked in every build.
void Expect(bool condition, const char* what);

// Calls `function`, and puts "context: " before the message of any Error that it throws.
template <typename Function>
decltype(auto) WithContext(std::string_view context, const Function& function) {
  try {
    return function();
  } catch (const Error& error) {
    throw Error(error.kind(), Format("{}: {}", context, error.what()));
  }
}

// Calls `function`, and appends "; advice" to the message of any kInvalid error that it throws.
template <typename Function>
decltype(auto) WithAdvice(std::string_view advice, const Function& function) {
  try {
    return function();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    ThrowInvalid("{}; {}", error.what(), advice);
  }
}

}  // namespace assay
