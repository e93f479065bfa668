// Words for messages.
#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/error.h"
#include "assay/tensor.h"

namespace assay {

std::string Join(std::span<const std::string> parts, std::string_view separator);

std::string_view Trimmed(std::string_view text, std::string_view around = " \t");

// Changes only ASCII letters.
std::string Lowercase(std::string_view text);

// Returns nothing unless the whole text is one number of that type.
template <typename Number>
std::optional<Number> ToNumber(std::string_view text, auto... base) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// Returns the first `most` items, and then "and N more" if at least two are left out.
std::vector<std::string> FirstFew(std::vector<std::string> items, size_t most);

// "'a', 'b' and 'c'", cut short when there are many; "nothing" when there are none.
std::string QuotedList(std::span<const std::string> names);

// "1 sample", "2 samples".
std::string Counted(int64_t count, std::string_view noun);

std::vector<std::string> NamesOf(std::span<const TensorInfo> tensors);
std::vector<std::string> NamesOf(const NamedTensors& tensors);

}  // namespace assay
