#include "cli/class_list.h"

#include <algorithm>
#include <limits>
#include <set>
#include <string_view>

#include "cli/command_line.h"
#include "cli/console.h"

namespace assay::cli {
namespace {

std::string_view WithoutSpaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Returns false if no label is `name`. Two classes may share one.
bool AddNamed(std::string_view name, std::span<const std::string> labels, std::set<int>& indices) {
  bool found = false;
  for (int index = 0; index < std::ssize(labels); ++index) {
    if (labels[index] != name) continue;
    indices.insert(index);
    found = true;
  }
  return found;
}

int ClassNumber(std::string_view word, std::span<const std::string> labels) {
  const bool is_number = !word.empty() && word.find_first_not_of("-0123456789") == std::string_view::npos;
  if (is_number)
    return ParseWhole(word, 0,
                      labels.empty() ? std::numeric_limits<int>::max() : static_cast<int>(labels.size()) - 1);
  if (labels.empty())
    Refuse("the engine has no class names, so '{}' is unknown: give numbers, or build it with --labels",
           word);
  Refuse("the engine has no class '{}'{}; `assay inspect --json` lists its {}", word,
         Suggestion(word, labels), Counted(std::ssize(labels), "label"));
}

}  // namespace

std::vector<int> ParseClasses(std::span<const std::string> lists, std::span<const std::string> labels) {
  std::set<int> indices;
  try {
    for (const std::string_view list : lists) {
      if (AddNamed(list, labels, indices)) continue;
      for (size_t start = 0; start <= list.size();) {
        const size_t end = std::min(list.find(',', start), list.size());
        const std::string_view word = WithoutSpaces(list.substr(start, end - start));
        if (!AddNamed(word, labels, indices)) indices.insert(ClassNumber(word, labels));
        start = end + 1;
      }
    }
  } catch (const Error& error) {
    Refuse("--classes: {}", error.what());
  }
  return {indices.begin(), indices.end()};
}

}  // namespace assay::cli
