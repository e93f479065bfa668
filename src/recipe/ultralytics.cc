// RecipeFromMetadata: what our exporter and Ultralytics' record in a model.
#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "recipe/presets.h"
#include "recipe/python_literal.h"
#include "tasks/recipe.h"

namespace assay {
namespace {

using Metadata = std::map<std::string, std::string>;

std::string Lookup(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? "" : found->second;
}

template <typename Read>
auto ReadEntry(const Metadata& metadata, const std::string& key, const Read& read) {
  try {
    return read(ParsePythonLiteral(metadata.at(key)));
  } catch (const Error& error) {
    ThrowInvalid("cannot read '{}' in the model's metadata: {}; give a recipe instead", key, error.what());
  }
}

Size SizeFrom(const PythonLiteral& size) {
  const auto side = [](const PythonLiteral& item) { return WholeNumber(item.text, 1); };
  if (size.items.empty()) return {.height = side(size), .width = side(size)};
  return {.height = side(size.items.front()), .width = side(size.items.back())};
}

bool HasNms(const PythonLiteral& arguments) {
  const auto found = std::ranges::find(arguments.keys, "nms");
  return found != arguments.keys.end() && arguments.items[found - arguments.keys.begin()].text == "True";
}

// RT-DETR's task is "detect" too, but it stretches its pictures and has a head of its own.
bool IsDetr(const Metadata& metadata) {
  std::string text = Lookup(metadata, "head") + Lookup(metadata, "description");
  std::erase(text, '-');
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text.find("rtdetr") != std::string::npos;
}

}  // namespace

std::optional<Recipe> RecipeFromMetadata(const Metadata& metadata) {
  if (metadata.contains(kRecipeKey)) return ParseRecipe(metadata.at(kRecipeKey), "the model's own recipe");
  if (!metadata.contains("names") || !(metadata.contains("stride") || metadata.contains("imgsz")))
    return std::nullopt;
  const std::string channels = Lookup(metadata, "channels");
  if (!channels.empty() && channels != "1" && channels != "3") return std::nullopt;  // Multispectral.

  Recipe recipe = Presets().at("yolo");
  recipe.labels = ReadEntry(metadata, "names", LabelsFrom);
  PictureRecipe& input = recipe.inputs.at(kSoleTensor);
  if (metadata.contains("imgsz")) input.size = ReadEntry(metadata, "imgsz", SizeFrom);

  // YOLOv5's exporter records no task.
  const std::string task = metadata.contains("task") ? metadata.at("task") : "detect";
  if (task == "classify") {
    recipe.task = Task::kClassify;
    input = {.fit = Fit::kCenterCrop, .filter = Filter::kPillowBilinear, .size = input.size};
  } else if (task != "detect" || IsDetr(metadata)) {
    recipe.task = Task::kTensor;
    recipe.outputs.clear();
    if (IsDetr(metadata)) input.fit = Fit::kStretch;
  } else if (Lookup(metadata, "end2end") == "True" ||
             (metadata.contains("args") && ReadEntry(metadata, "args", HasNms))) {
    recipe.head = Head::kEndToEnd;
  }
  if (channels == "1") input.color = Color::kGray;
  return recipe;
}

}  // namespace assay
