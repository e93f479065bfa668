// Parsing JSON that comes from outside.
#pragma once

#include <string_view>

#include "base/error.h"
#include "base/limits.h"

namespace assay {

// `Json` is an nlohmann type. Nesting is limited because nlohmann copies and prints recursively.
template <typename Json>
Json ParseJson(std::string_view text, int64_t most_values = kMostJsonValues) {
  int64_t values = 0;
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++i;
    if (!in_string && (c == ']' || c == '}')) --depth;
    if (!in_string && (c == '[' || c == '{') && ++depth > kDeepestNesting)
      ThrowInvalid("its JSON is nested more than {} deep: check that it is the right file", kDeepestNesting);
    if (!in_string && (c == '[' || c == '{' || c == ',') && ++values > most_values)
      ThrowInvalid("its JSON has over {} values: check that it is the right file", most_values);
  }
  return Json::parse(text);
}

// Returns an nlohmann exception's message without its leading error code.
inline std::string_view JsonCause(const std::exception& error) {
  const std::string_view what = error.what();
  return what.substr(what.find("] ") + 2);
}

}  // namespace assay
