#include "datasets/data_set.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace assay {
namespace {

// "Great_White shark" is "great white shark".
std::string Plain(std::string_view label) {
  std::string plain = Lowercase(label.substr(0, label.find(',')));
  std::ranges::replace(plain, '_', ' ');
  return plain;
}

}  // namespace

std::optional<int> Classes::Find(std::string_view word) const {
  auto found = std::ranges::find(labels, word);
  if (found == labels.end()) found = std::ranges::find(labels, Plain(word), Plain);
  if (found != labels.end()) return static_cast<int>(found - labels.begin());
  const double number = ToNumber<double>(word).value_or(NAN);
  const bool is_whole = std::abs(number) < 1e9 && number == std::floor(number);
  return is_whole ? std::optional(static_cast<int>(number)) : std::nullopt;
}

int Classes::Require(std::string_view word, const std::string& place) const {
  const std::optional<int> index = Find(word);
  if (!index)
    ThrowInvalid(
        "{}: '{}' is no number, and none of the engine's labels{}: correct it, or build the engine with "
        "these labels",
        place, word, Suggestion(word, labels));
  if (*index < 0 || (count > 0 && *index >= count))
    ThrowInvalid(
        "{}: the class {} is out of range: the engine's classes are from 0 to {}; correct it, or check the "
        "engine",
        place, *index, count - 1);
  return *index;
}

std::vector<std::string> FieldsOf(std::string_view line) {
  std::vector<std::string> fields;
  for (size_t first = line.find_first_not_of(kFieldSeparators); first != std::string_view::npos;) {
    const size_t end = line.find_first_of(kFieldSeparators, first);
    fields.emplace_back(line.substr(first, end - first));
    first = line.find_first_not_of(kFieldSeparators, end);
  }
  return fields;
}

}  // namespace assay
