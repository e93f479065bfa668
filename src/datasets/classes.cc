// Matching a data set's classes with an engine's.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "datasets/data_set.h"

namespace assay {
namespace {

// "Great_White shark" is "great white shark".
std::string Plain(std::string_view label) {
  std::string plain = Lowercase(label.substr(0, label.find(',')));
  std::ranges::replace(plain, '_', ' ');
  return plain;
}

// "7", or "class7" as Ultralytics names the classes of a model that has no names.
bool IsPlaceholder(const std::string& name) {
  const std::string_view word = Trimmed(name, "0123456789_ ");
  return word.empty() || word == "class";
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

std::vector<int> Classes::Match(const std::vector<std::string>& names, const std::filesystem::path& source,
                                std::vector<std::string>& warnings) const {
  std::map<std::string, int> exact;
  std::map<std::string, int> plain;
  for (int index = 0; const std::string& label : labels) {
    exact.emplace(label, index);
    plain.emplace(Plain(label), index++);
  }
  std::vector<int> indices;
  for (const std::string& name : names) {
    // ImageNet has two classes named "crane", which only their positions tell apart.
    const bool is_in_place = indices.size() < labels.size() && labels[indices.size()] == name;
    const int by_name =
        exact.contains(name) ? exact[name] : plain.try_emplace(Plain(name), kUnknownClass).first->second;
    indices.push_back(is_in_place ? static_cast<int>(indices.size()) : by_name);
  }
  if (std::ranges::count(indices, kUnknownClass) < std::ssize(indices) || names.empty()) return indices;

  const bool are_named =
      !std::ranges::all_of(labels, IsPlaceholder) && !std::ranges::all_of(names, IsPlaceholder);
  if (count > 0 && (are_named ? std::ssize(names) != count : std::ssize(names) > count)) {
    ThrowInvalid(
        "'{}' has the categories {}, and the engine has {} other classes{}: rename them, or build the engine "
        "with --labels",
        source.string(), QuotedList(names), count, labels.empty() ? "" : Format(" ({})", QuotedList(labels)));
  }
  if (are_named) {
    warnings.push_back(
        Format("none of the categories in '{}' ({}) is among the engine's classes ({}), so they are taken in "
               "order: check that they are in the same order",
               source.string(), QuotedList(names), QuotedList(labels)));
  }
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

void NoteUnknownClasses(const std::map<std::string, int>& counts, DataSet& set) {
  std::vector<std::string> names;
  int total = 0;
  for (const auto& [name, count] : counts) {
    names.push_back(name);
    total += count;
  }
  if (total > 0)
    set.warnings.push_back(Format("the engine has no class named {}, which leaves out {}", QuotedList(names),
                                  Counted(total, "label")));
}

}  // namespace assay
