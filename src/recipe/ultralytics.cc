// The recipe that Ultralytics' exporters describe in a model's metadata.
#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/python_literal.h"
#include "base/text.h"
#include "recipe/recipe.h"
#include "tasks/grid.h"

namespace assay {
namespace {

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
  return std::ranges::count(arguments.keys, "nms") > 0 && arguments.At("nms").text == "True";
}

std::string KeypointsLine(const PythonLiteral& shape) {
  if (shape.items.size() != 2) ThrowInvalid("it is not [POINTS, VALUES]");
  return Format("keypoints = [{}, {}]\n", WholeNumber(shape.items[0].text, 1),
                WholeNumber(shape.items[1].text, 1));
}

bool IsFromUltralytics(const Metadata& metadata) {
  return metadata.contains("names") && (metadata.contains("stride") || metadata.contains("imgsz"));
}

// RT-DETR's task is "detect" too, but it stretches its pictures and has a head of its own.
bool IsDetr(const Metadata& metadata) {
  // The description is "Ultralytics NAME model trained on PATH".
  const std::string description = Lookup(metadata, "description");
  std::string text =
      Lowercase(Lookup(metadata, "head") + description.substr(0, description.find(" trained on")));
  std::erase(text, '-');
  return text.find("rtdetr") != std::string::npos;
}

// Returns all of the recipe but its labels, size and colours. It keeps the raw tensors of the tasks that the
// first release left undecoded, since programs may rely on them.
std::string TomlForTask(const Metadata& metadata, std::span<const TensorInfo> outputs) {
  // YOLOv5 records no task. Its classifiers give [batch, classes], and its segmenters add prototypes.
  if (!metadata.contains("task") && outputs.size() == 1 && outputs[0].shape.size() == 2) {
    return R"(task = "classify"
              input = {size = 224, fit = "center_crop", mean = [0.485, 0.456, 0.406], std = [0.229, 0.224, 0.225]})";
  }
  const bool has_prototypes = outputs.size() == 2 && outputs[1].shape.size() == 4;
  const std::string task = !Lookup(metadata, "task").empty() ? metadata.at("task")
                           : has_prototypes                  ? "segment"
                                                             : "detect";
  if (task == "classify") {
    return R"(task = "classify"
              input = {size = 640, fit = "center_crop", filter = "pillow_bilinear"}
              output.values = "probabilities")";
  }
  if (IsDetr(metadata)) {
    // The form with a class index has the shape that two classes had before it. Those exports name no head.
    const bool has_index = metadata.contains("head") && outputs.size() == 1 && outputs[0].shape.size() == 3 &&
                           outputs[0].shape[2] == 6;
    return "keep_tensors = true\n" + (has_index ? R"(task = "detect"
                                                    head = "end_to_end"
                                                    input.size = 640
                                                    output = {units = "fractions", box_format = "center"})"
                                                : Presets().at("rtdetr"));
  }
  if (UnknownUltralyticsTask(metadata, outputs))
    return "task = 'tensor'\ninput = {size = 640, fit = 'letterbox'}";
  if (task == "depth")
    return "task = 'depth'\nkeep_tensors = true\ninterpolation = 'align_corners'\ninput.size = 640";
  if (task == "semantic") {
    const bool has_argmax = outputs.size() == 1 && outputs[0].shape.size() == 3;
    return Format(
        "task = 'segment'\nkeep_tensors = true\ninput = {{size = 640, fit = 'letterbox'}}\noutput.values = "
        "'{}'",
        std::string_view(has_argmax ? "indices" : "logits"));
  }

  const bool is_end_to_end = Lookup(metadata, "end2end") == "True" ||
                             (metadata.contains("args") && ReadEntry(metadata, "args", HasNms));
  const std::string head = is_end_to_end ? "head = 'end_to_end'\n" : "";
  if (task == "detect") return head + Presets().at("yolo");
  const std::string keypoints =
      task == "pose" && metadata.contains("kpt_shape") ? ReadEntry(metadata, "kpt_shape", KeypointsLine) : "";
  return head + keypoints + "keep_tensors = true\n" +
         Presets().at(task == "segment" ? "yolo-seg" : "yolo-" + task);
}

}  // namespace

std::optional<std::string> UnknownUltralyticsTask(const Metadata& metadata,
                                                  std::span<const TensorInfo> outputs) {
  const auto known = WordList("", "classify", "detect", "segment", "pose", "obb", "depth", "semantic");
  std::string task = Lookup(metadata, "task");
  if (!IsFromUltralytics(metadata)) return std::nullopt;
  if (std::ranges::count(known, task) == 0) return task;
  if (task == "semantic" && ReadEntry(metadata, "names", LabelsFrom).size() > kMostMaskClasses)
    return Format("semantic, of more than {} classes", kMostMaskClasses);
  // A model that was cut before its head, or given more outputs, keeps its metadata.
  using Ranks = std::multiset<size_t>;
  const std::map<std::string, std::set<Ranks>> usual_ranks = {{"segment", {Ranks{3, 4}}},
                                                              {"pose", {Ranks{3}}},
                                                              {"obb", {Ranks{3}}},
                                                              {"depth", {Ranks{3}, Ranks{4}}},
                                                              {"semantic", {Ranks{3}, Ranks{4}}}};
  Ranks ranks;
  for (const TensorInfo& output : outputs) ranks.insert(output.shape.size());
  const bool are_known = !ranks.empty() && !ranks.contains(0);
  if (are_known && usual_ranks.contains(task) && !usual_ranks.at(task).contains(ranks))
    return task + ", with other outputs than Ultralytics gives it";
  return std::nullopt;
}

std::optional<Recipe> RecipeFromUltralytics(const Metadata& metadata, std::span<const TensorInfo> outputs) {
  if (!IsFromUltralytics(metadata)) return std::nullopt;
  const std::string channels = Lookup(metadata, "channels");
  if (!channels.empty() && channels != "1" && channels != "3") return std::nullopt;  // Multispectral.

  Recipe recipe = ParseRecipe(TomlForTask(metadata, outputs), "Ultralytics' recipe");
  recipe.labels = ReadEntry(metadata, "names", LabelsFrom);
  // With one class, a semantic model's indices are 0 for the background and 1 for that class.
  const auto output = recipe.outputs.find(kSoleTensor);
  if (recipe.labels.size() == 1 && output != recipe.outputs.end() &&
      output->second.values == Values::kIndices)
    recipe.labels.insert(recipe.labels.begin(), "background");
  PictureRecipe& input = recipe.inputs.at(kSoleTensor).picture;
  if (metadata.contains("imgsz")) input.size = ReadEntry(metadata, "imgsz", SizeFrom);
  if (channels == "1") input.color = Color::kGray;
  return recipe;
}

}  // namespace assay
