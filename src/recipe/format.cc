// FormatRecipe. toml++ would sort the keys and print 0.485F with 17 digits, and people read this text.
#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "tasks/recipe.h"
#include "preprocess/words.h"

namespace assay {
namespace {

std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code == 0x7F) {
      quoted += Format("\\u{:04X}", int{code});
      continue;
    }
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

std::string Heading(std::string_view kind, const std::string& name) {
  if (name == kSoleTensor) return Format("\n[{}]\n", kind);
  const bool bare = std::ranges::all_of(
      name, [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); });
  return Format("\n[{}s.{}]\n", kind, bare ? name : Quoted(name));
}

template <typename Choice>
std::string ChoiceLine(std::string_view key, Choice choice) {
  return Format("{} = \"{}\"\n", key, WordFor(choice));
}

template <typename T>
std::string PerChannelLine(std::string_view key, const std::array<T, 3>& values, int channels) {
  if (channels == 1 || (values[0] == values[1] && values[0] == values[2]))
    return Format("{} = {}\n", key, values[0]);
  return Format("{} = [{}, {}, {}]\n", key, values[0], values[1], values[2]);
}

std::string LabelLines(std::span<const std::string> labels) {
  constexpr size_t kLineLength = 100;
  std::string text = "labels = [";
  size_t length = kLineLength;
  for (const std::string& label : labels) {
    const std::string item = Format(" {},", Quoted(label));
    if (length + item.size() > kLineLength) {
      text += "\n ";
      length = 1;
    }
    text += item;
    length += item.size();
  }
  return text + "\n]\n";
}

std::string InputLines(const PictureRecipe& input) {
  const int channels = ChannelsOf(input);
  std::string text = ChoiceLine("color", input.color) + ChoiceLine("layout", input.layout);
  if (input.size) text += Format("size = [{}, {}]\n", input.size->height, input.size->width);
  text += ChoiceLine("fit", input.fit);
  if (input.fit == Fit::kLetterbox || input.fit == Fit::kFitHeight) {
    text += PerChannelLine("pad", input.pad, channels) + ChoiceLine("align", input.align);
  }
  if (input.fit == Fit::kCenterCrop && input.resize_to != 0)
    text += Format("resize_to = {}\n", input.resize_to);
  if (input.across_first && input.filter != Filter::kOpenCvLinear) text += "across_first = true\n";
  text += ChoiceLine("filter", input.filter) + Format("divide_by = {}\n", input.divide_by);
  return text + PerChannelLine("mean", input.mean, channels) + PerChannelLine("std", input.std, channels);
}

// What matters to the task is always written; the rest only where it is not the default.
std::string OutputLines(const OutputRecipe& output, Task task) {
  const OutputRecipe usual = DefaultOutput(task);
  const bool segments = task == Task::kSegment;
  std::string text;
  if (output.role != usual.role) text += ChoiceLine("role", output.role);
  if (segments || output.layout != usual.layout) text += ChoiceLine("layout", output.layout);
  if (output.role != Role::kBoxes || output.values != usual.values)
    text += ChoiceLine("values", output.values);
  if (segments || output.threshold != usual.threshold) text += Format("threshold = {}\n", output.threshold);
  if (output.multi_label) text += "multi_label = true\n";
  if (output.role == Role::kBoxes || output.units != usual.units) text += ChoiceLine("units", output.units);
  if (output.background) text += Format("background = {}\n", *output.background);
  return text;
}

std::string NumberLine(std::string_view key, std::span<const float> numbers) {
  std::vector<std::string> items;
  for (const float number : numbers) items.push_back(Format("{}", number));
  if (items.empty()) return {};
  return items.size() == 1 ? Format("{} = {}\n", key, items[0])
                           : Format("{} = [{}]\n", key, Join(items, ", "));
}

std::string NormalizationLines(const Normalization& normalization) {
  return NumberLine("mean", normalization.mean) + NumberLine("std", normalization.std);
}

std::string PolicyLines(const Recipe& recipe) {
  const PolicyRecipe& policy = recipe.policy;
  std::string text;
  for (const auto& [camera, frames] : policy.cameras) {
    text += Heading("input", camera);
    std::vector<std::string> quoted;
    for (const std::string& frame : frames) quoted.push_back(Quoted(frame));
    if (frames != std::vector{camera}) text += Format("frames = [{}]\n", Join(quoted, ", "));
    text += InputLines(recipe.inputs.at(frames.front()));
  }
  for (const auto& [name, value] : policy.values) {
    text += Heading("input", name) + ChoiceLine("feed", value.feed);
    text += value.feed == Feed::kTensor
                ? NormalizationLines(value.normalization)
                : NumberLine(value.feed == Feed::kHistory ? "rest" : "value", value.values);
  }
  return text + Heading("output", policy.action) + NormalizationLines(policy.normalization) +
         NumberLine("low", policy.low) + NumberLine("high", policy.high);
}

}  // namespace

std::string FormatRecipe(const Recipe& recipe) {
  std::string text = ChoiceLine("task", recipe.task);
  if (recipe.task == Task::kDetect) {
    text += ChoiceLine("head", recipe.head);
    text += Format("confidence = {}\niou = {}\nmax_boxes = {}\n", recipe.confidence, recipe.iou,
                   recipe.max_boxes);
  }
  if (!recipe.labels.empty()) text += LabelLines(recipe.labels);
  if (recipe.task == Task::kPolicy) return text + PolicyLines(recipe);
  for (const auto& [name, input] : recipe.inputs) text += Heading("input", name) + InputLines(input);
  for (const auto& [name, output] : recipe.outputs)
    text += Heading("output", name) + OutputLines(output, recipe.task);
  return text;
}

}  // namespace assay
