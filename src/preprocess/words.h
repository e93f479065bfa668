// How a recipe spells an enum's values. Each such enum has a WordsFor overload beside it, in the enum's
// order.
#pragma once

#include <array>
#include <string_view>

namespace assay {

template <typename... Words>
constexpr auto WordList(const Words&... words) {
  return std::array{std::string_view(words)...};
}

template <typename Choice>
constexpr std::string_view WordFor(Choice choice) {
  return WordsFor(choice).at(static_cast<size_t>(choice));
}

}  // namespace assay
