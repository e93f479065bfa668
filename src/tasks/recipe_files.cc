// LoadRecipe and ReadLabels.
#include <ranges>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/text.h"
#include "tasks/presets.h"
#include "tasks/recipe.h"

namespace assay {
namespace {

std::string ReadTextOrRefuse(const std::filesystem::path& path, std::string_view wanted) {
  // A pipe can be read only once. UTF-16 is of an unknown kind until it is decoded.
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) {
    const FileKind kind = KindOfFile(path);
    if (kind != FileKind::kText && kind != FileKind::kUnknown) RefuseFile(path, kind, wanted);
  }
  return ReadTextFile(path);
}

std::string_view WithoutBlanks(std::string_view line) {
  const size_t first = line.find_first_not_of(" \t");
  return first == std::string_view::npos ? "" : line.substr(first, line.find_last_not_of(" \t") + 1 - first);
}

}  // namespace

Recipe LoadRecipe(const std::string& file_or_preset) {
  std::vector<std::string> names;
  for (const auto& [name, preset] : Presets()) {
    if (name == file_or_preset) return preset;
    names.push_back(name);
  }
  std::error_code ignored;
  if (!std::filesystem::exists(file_or_preset, ignored)) {
    ThrowInvalid("the recipe '{}' does not exist as a file or a preset{}; the presets are {}", file_or_preset,
                 Suggestion(file_or_preset, names), QuotedList(names));
  }
  return ParseRecipe(ReadTextOrRefuse(file_or_preset, "a TOML recipe"), file_or_preset);
}

std::vector<std::string> ReadLabels(const std::filesystem::path& path) {
  const std::string text = ReadTextOrRefuse(path, "a list of labels");
  std::vector<std::string> labels;
  // A blank line between labels is kept, since dropping it would shift every class after it.
  for (const auto line : std::views::split(text, '\n'))
    labels.emplace_back(WithoutBlanks({line.begin(), line.end()}));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) ThrowInvalid("'{}' holds no labels; write one on each line", path.string());
  return labels;
}

}  // namespace assay
