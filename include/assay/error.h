// The one exception type that Assay throws.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace assay {

enum class ErrorKind {
  kInvalid,      // The input is wrong: a damaged file, a misspelt name, a shape that does not fit.
  kUnsupported,  // The input is valid, but Assay or the chosen back end cannot handle it.
  kUnavailable,  // Something outside Assay is missing or failed: a back end, a folder, disk space.
  kFailedCheck,  // The model or the engine is wrong in a way that the gate checks for.
  kInternal,     // A bug in Assay.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// For a message about a mistyped word: returns " (did you mean 'x'?)" for the nearest candidate, or nothing
// when none is near.
std::string Suggestion(std::string_view word, std::span<const std::string> candidates);

}  // namespace assay
