// Where recipes come from: TOML, presets, and the metadata of other tools. tasks/recipe.h has the struct.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "tasks/recipe.h"  // IWYU pragma: export

namespace assay {

using Metadata = std::map<std::string, std::string>;

// Errors start with "`source_name`:LINE". Only a recipe that is itself a file may name others, such as its
// labels, which are looked for beside it.
Recipe ParseRecipe(std::string_view toml, std::string_view source_name, bool is_file = false);

// Returns TOML that ParseRecipe turns back into an equal recipe. Labels are written out, and must be UTF-8,
// as those from ParseRecipe, ReadLabels and RecipeFromMetadata are.
std::string FormatRecipe(const Recipe& recipe);

// The name of one of the first release's presets means that preset; write "./yolo" for a file of that name.
// Later presets give way to a file.
bool MeansPreset(const std::string& name);

Recipe LoadRecipe(const std::string& file_or_preset);

inline constexpr const char* kRecipeKey = "assay.recipe";
// What an export would have written there, had it been given no recipe.
inline constexpr const char* kReplacedRecipeKey = "assay.replaced_recipe";

// Returns the recipe that `assay export` recorded under that key, or that another tool's metadata describes.
// `outputs` are the model's as it declares them, which tell the task where the metadata does not.
std::optional<Recipe> RecipeFromMetadata(const Metadata& metadata, std::span<const TensorInfo> outputs = {},
                                         std::span<const TensorInfo> inputs = {});

// Returns nothing unless Ultralytics exported the model. A task that we cannot decode gives a `tensor`
// recipe, which still prepares pictures.
std::optional<Recipe> RecipeFromUltralytics(const Metadata& metadata, std::span<const TensorInfo> outputs);

// Returns the task that Ultralytics' metadata names, if we cannot decode it from these outputs.
std::optional<std::string> UnknownUltralyticsTask(const Metadata& metadata,
                                                  std::span<const TensorInfo> outputs);

// Returns nothing if the model's own recipe cannot be read, which is one reason to give another.
std::optional<Recipe> IfReadable(const std::function<std::optional<Recipe>()>& own);

// Both are empty unless mjlab exported the model.
struct MjlabReading {
  std::optional<Recipe> recipe;
  std::string problem;  // Why the metadata is no whole recipe.
};

MjlabReading ReadMjlabMetadata(const Metadata& metadata, std::span<const TensorInfo> inputs,
                               std::span<const TensorInfo> outputs);

// Returns each preset's TOML, by the name that `--recipe` takes.
const std::map<std::string, std::string>& Presets();

// `given` is as LoadRecipe takes it. If it is empty, the model's own recipe is used. The presets for
// Ultralytics' models say how to decode, and leave the classes and the size to the model's own recipe. So
// does any recipe that does not state `keep_tensors`, for that key.
std::optional<Recipe> ChooseRecipe(const std::string& given,
                                   const std::function<std::optional<Recipe>()>& own);

// Reads one label a line; a list or a dictionary, as JSON or Python writes it; or a data set's class names.
std::vector<std::string> ReadLabels(const std::filesystem::path& path);

}  // namespace assay
