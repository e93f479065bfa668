// LoadRecipe, ChooseRecipe and ReadLabels.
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
  return ParseRecipe(ReadTextOrRefuse(file_or_preset, "a TOML recipe"), file_or_preset, /*is_file=*/true);
}

std::optional<Recipe> ChooseRecipe(const std::string& given,
                                   const std::function<std::optional<Recipe>()>& own) {
  if (given.empty()) return own();
  Recipe recipe = LoadRecipe(given);
  if (const auto known = given == "yolo" ? own() : std::nullopt; known && known->task == Task::kDetect) {
    recipe.labels = known->labels;
    if (const auto size = known->inputs.begin()->second.size) recipe.inputs.begin()->second.size = size;
  }
  return recipe;
}

std::vector<std::string> ReadLabels(const std::filesystem::path& path) {
  const std::string text = ReadTextOrRefuse(path, "a list of labels");
  std::vector<std::string> labels;
  // A blank line between labels is kept, since dropping it would shift every class after it.
  for (const auto line : std::views::split(text, '\n'))
    labels.emplace_back(Trimmed({line.begin(), line.end()}));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) ThrowInvalid("'{}' holds no labels; write one on each line", path.string());
  return labels;
}

}  // namespace assay
