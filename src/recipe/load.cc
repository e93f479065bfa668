// Finding a model's recipe, and reading its labels.
#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/python_literal.h"
#include "base/text.h"
#include "datasets/data_set.h"
#include "recipe/recipe.h"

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

// A label may itself be in brackets, as "[background]" is, but then it has no quotes.
bool IsListOrDictionary(std::string_view text) {
  text = Trimmed(text, " \t\n");
  const std::string_view inner = Trimmed(text, " \t\n[{0123456789:");
  return (text.starts_with('[') || text.starts_with('{')) &&
         (inner.starts_with('"') || inner.starts_with('\''));
}

// Returns names by class index, from the other forms in which frameworks save them.
PythonLiteral ByIndex(PythonLiteral names) {
  if (std::ranges::count(names.keys, "id2label") > 0)
    return names.At("id2label");  // A transformers config.json.
  if (names.keys.empty()) return names;
  // torchvision's class_to_idx has each of the indices as a value.
  std::set<int> indices;
  for (const PythonLiteral& item : names.items)
    indices.insert(item.is_string ? -1 : ToNumber<int>(item.text).value_or(-1));
  const bool are_numbers =
      std::ranges::all_of(names.keys, [](const std::string& key) { return ToNumber<int>(key).has_value(); });
  const bool is_inverted =
      *indices.begin() >= 0 && (!are_numbers || *indices.rbegin() + 1 == std::ssize(names.items));
  for (size_t i = 0; i < names.items.size(); ++i) {
    PythonLiteral& item = names.items[i];
    if (is_inverted) std::swap(names.keys[i], item.text);
    if (item.items.size() == 2)
      item = PythonLiteral(item.items[1]);  // Keras has a WordNet id before each name.
  }
  return names;
}

}  // namespace

bool MeansPreset(const std::string& name) {
  const auto first_presets = WordList("imagenet", "yolo", "unet", "raw-nhwc");
  std::error_code ignored;
  const bool is_file =
      std::filesystem::exists(name, ignored) && !std::filesystem::is_directory(name, ignored);
  return Presets().contains(name) && (!is_file || std::ranges::count(first_presets, name) > 0);
}

std::optional<Recipe> IfReadable(const std::function<std::optional<Recipe>()>& own) {
  try {
    return own();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return std::nullopt;
  }
}

Recipe LoadRecipe(const std::string& file_or_preset) {
  if (MeansPreset(file_or_preset)) return ParseRecipe(Presets().at(file_or_preset), file_or_preset);
  std::vector<std::string> names;
  for (const auto& [name, preset] : Presets()) names.push_back(name);
  std::error_code ignored;
  if (!std::filesystem::exists(file_or_preset, ignored)) {
    ThrowInvalid("the recipe '{}' does not exist as a file or a preset{}; the presets are {}", file_or_preset,
                 Suggestion(file_or_preset, names), QuotedList(names));
  }
  return ParseRecipe(ReadTextOrRefuse(file_or_preset, "a TOML recipe"), file_or_preset, /*is_file=*/true);
}

std::optional<Recipe> RecipeFromMetadata(const Metadata& metadata, std::span<const TensorInfo> outputs,
                                         std::span<const TensorInfo> inputs) {
  if (metadata.contains(kRecipeKey)) return ParseRecipe(metadata.at(kRecipeKey), "the model's own recipe");
  if (std::optional<Recipe> recipe = ReadMjlabMetadata(metadata, inputs, outputs).recipe) return recipe;
  return RecipeFromUltralytics(metadata, outputs);
}

std::optional<Recipe> ChooseRecipe(const std::string& given,
                                   const std::function<std::optional<Recipe>()>& own) {
  if (given.empty()) return own();
  Recipe recipe = LoadRecipe(given);
  const std::optional<Recipe> known = IfReadable(own);
  if (!known || known->task != recipe.task) return recipe;
  if (!recipe.keep_tensors) recipe.keep_tensors = known->keep_tensors;
  if (MeansPreset(given) && (given.starts_with("yolo") || given == "rtdetr")) {
    recipe.labels = known->labels;
    if (given.starts_with("yolo-")) recipe.settings = known->settings;  // Its head and its key points.
    if (const auto size = SolePicture(*known).size) recipe.inputs.begin()->second.picture.size = size;
  }
  return recipe;
}

std::vector<std::string> ReadLabels(const std::filesystem::path& path) {
  const bool is_json = ExtensionOf(path) == ".json";
  if (std::filesystem::is_directory(path) || (DescribesDataSet(path) && !is_json))
    return ClassNamesOfDataSet(path);
  const std::string text = ReadTextOrRefuse(path, "a list of labels");
  if (is_json && text.find("\"categories\"") != std::string::npos &&
      text.find("\"annotations\"") != std::string::npos)
    return ClassNamesOfDataSet(path);
  if (IsListOrDictionary(text)) {
    return WithContext(path.string(), [&] {
      return WithAdvice("write one label on each line",
                        [&] { return LabelsFrom(ByIndex(ParsePythonLiteral(text))); });
    });
  }
  if (is_json) {
    ThrowInvalid(R"('{}' does not start as JSON labels do: keep only the list, as in ["cat", "dog"])",
                 path.string());
  }
  std::vector<std::string> labels;
  // A blank line between labels is kept, since dropping it would shift every class after it.
  for (const auto line : std::views::split(text, '\n'))
    labels.emplace_back(Trimmed({line.begin(), line.end()}));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) ThrowInvalid("'{}' holds no labels; write one on each line", path.string());
  if (std::ranges::any_of(labels, [](const std::string& line) { return line.starts_with("names:"); }))
    ThrowInvalid("'{}' is YAML: give it a name that ends in .yaml", path.string());
  return labels;
}

}  // namespace assay
