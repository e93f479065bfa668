#include "base/text.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/error.h"

namespace assay {
namespace {

// Insertions, deletions and substitutions.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitution = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substitution, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::string_view Trimmed(std::string_view text, std::string_view around) {
  text.remove_prefix(std::min(text.find_first_not_of(around), text.size()));
  return text.substr(0, text.find_last_not_of(around) + 1);
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::vector<std::string> FirstFew(std::vector<std::string> items, size_t most) {
  if (items.size() <= most + 1) return items;
  items[most] = Format("and {} more", items.size() - most);
  items.resize(most + 1);
  return items;
}

std::string QuotedList(std::span<const std::string> names) {
  constexpr size_t kMostNamed = 12;
  if (names.empty()) return "nothing";
  std::vector<std::string> parts;
  for (const std::string& name : names.first(std::min(names.size(), kMostNamed))) {
    parts.push_back(Format("'{}'", name));
  }
  if (names.size() > kMostNamed) parts.push_back(Format("{} more", names.size() - kMostNamed));
  if (parts.size() == 1) return parts.front();
  return Format("{} and {}", Join(std::span(parts).first(parts.size() - 1), ", "), parts.back());
}

std::string Suggestion(std::string_view word, std::span<const std::string> candidates) {
  constexpr size_t kLongestWord = 256;  // The distance takes the square of that.
  if (word.size() > kLongestWord) return "";
  const auto distance = [&](const std::string& candidate) {
    return EditDistance(Lowercase(word), Lowercase(candidate));
  };
  const auto nearest = std::ranges::min_element(candidates, {}, distance);
  if (nearest == candidates.end() || distance(*nearest) > std::max<size_t>(2, word.size() / 2)) return "";
  return Format(" (did you mean '{}'?)", *nearest);
}

std::string Counted(int64_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string> NamesOf(std::span<const TensorInfo> tensors) {
  std::vector<std::string> names;
  for (const TensorInfo& tensor : tensors) names.push_back(tensor.name);
  return names;
}

std::vector<std::string> NamesOf(const NamedTensors& tensors) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : tensors) names.push_back(name);
  return names;
}

}  // namespace assay
