// OldestFormatFor. What format 2 knew of recipes is listed here and never changes, so a task, a key or a word
// that is added later raises the format without anyone having to remember it.
#include "engine/manifest.h"

#include <algorithm>

#include "base/error.h"
#include "recipe/recipe.h"
#include "tasks/toml.h"

namespace assay {
namespace {

// Each is words between spaces.
struct OldTask {
  std::string_view name;
  std::string_view top;
  std::string_view input;
  std::string_view output;
};

constexpr std::string_view kOldTop = "task labels input inputs output outputs";
constexpr std::string_view kOldInput =
    "color layout fit filter across_first pad align resize_to divide_by mean std size";
constexpr auto kOldTasks = std::to_array<OldTask>({
    {"tensor", "", "", "layout values threshold"},
    {"classify", "", "", "layout values threshold multi_label"},
    {"detect", "head confidence iou max_boxes", "", "layout values multi_label role units background"},
    {"segment", "", "", "layout values threshold"},
    {"policy", "", "feed frames rest value", "mean std low high"},
});
constexpr auto kOldChoices = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"head", "ultralytics yolov8 yolov5 yolox end_to_end corners"},
    {"feed", "picture tensor history constant"},
    {"color", "rgb bgr gray"},
    {"layout", "nchw nhwc"},
    {"fit", "stretch letterbox fit_height center_crop"},
    {"filter", "opencv_linear pillow_bilinear pillow_bicubic"},
    {"align", "center top_left"},
    {"values", "logits probabilities indices"},
    {"role", "whole boxes scores"},
    {"units", "pixels fractions"},
});

bool HasWord(std::string_view words, std::string_view word) {
  return Format(" {} ", words).find(Format(" {} ", word)) != std::string::npos;
}

bool IsOldTable(const toml::table& table, std::string_view shared_keys, std::string_view own_keys) {
  for (const auto& [key, value] : table) {
    if (!HasWord(shared_keys, key.str()) && !HasWord(own_keys, key.str())) return false;
    if (key.str() == "resize_to" && !value.is_integer()) return false;
    for (const auto& [name, words] : kOldChoices) {
      if (name == key.str() && !HasWord(words, value.value_or(std::string_view("?")))) return false;
    }
  }
  return true;
}

bool AreOldTables(const toml::table* tables, std::string_view shared_keys, std::string_view own_keys) {
  if (tables == nullptr) return true;
  for (const auto& [name, table] : *tables) {
    if (!table.is_table() || !IsOldTable(*table.as_table(), shared_keys, own_keys)) return false;
  }
  return true;
}

bool FitsFormat2(const std::string& recipe) {
  if (recipe.empty()) return true;
  const toml::table top = ParseToml(recipe, "its recipe");
  const auto* task = std::ranges::find(kOldTasks, top["task"].value_or(std::string_view()), &OldTask::name);
  if (task == kOldTasks.end() || !IsOldTable(top, kOldTop, task->top)) return false;
  return AreOldTables(top["inputs"].as_table(), kOldInput, task->input) &&
         AreOldTables(top["outputs"].as_table(), "", task->output);
}

}  // namespace

int OldestFormatFor(const Manifest& manifest) {
  // A reader of format 3 would take BF16 for FP16, and round these layers in another way than the gate saw.
  for (const Manifest* size : EachSizeOf(manifest)) {
    const Precision& precision = size->pipeline.precision;
    if (precision.name == "bf16" || precision.quantization.RescalesOutliers()) return 4;
  }
  // A reader of format 2 would run every picture at the first size.
  if (!manifest.other_sizes.empty() || !FitsFormat2(manifest.recipe)) return 3;
  // A reader of format 1 would derive unsigned scales from a symmetric engine's ranges, and refuse a std of
  // 0.
  const Recipe recipe = manifest.recipe.empty() ? Recipe() : ParseRecipe(manifest.recipe, "its recipe");
  const bool has_still_joint = std::ranges::any_of(recipe.outputs, [](const auto& output) {
    return std::ranges::count(output.second.normalization.std, 0) > 0;
  });
  const bool is_symmetric = manifest.pipeline.precision.quantization.is_symmetric;
  return is_symmetric || has_still_joint || manifest.backend.starts_with("onnxruntime-") ? 2 : 1;
}

}  // namespace assay
