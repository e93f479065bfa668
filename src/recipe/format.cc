// FormatRecipe. toml++ would sort the keys and print 0.485F with 17 digits, and people read this text.
#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "recipe/picture_keys.h"
#include "recipe/recipe.h"
#include "recipe/value_keys.h"
#include "tasks/keys.h"
#include "tasks/task.h"

namespace assay {
namespace {

std::string Heading(std::string_view kind, const std::string& name) {
  if (name == kSoleTensor) return Format("\n[{}]\n", kind);
  const bool bare = std::ranges::all_of(
      name, [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); });
  return Format("\n[{}s.{}]\n", kind, bare ? name : QuotedForToml(name));
}

std::string LabelLines(std::span<const std::string> labels) {
  constexpr size_t kLineLength = 100;
  std::string text = "labels = [";
  size_t length = kLineLength;
  for (const std::string& label : labels) {
    const std::string item = Format(" {},", QuotedForToml(label));
    if (length + item.size() > kLineLength) {
      text += "\n ";
      length = 1;
    }
    text += item;
    length += item.size();
  }
  return text + "\n]\n";
}

}  // namespace

std::string FormatRecipe(const Recipe& recipe) {
  const TaskRunner& runner = RunnerOf(recipe.task);
  std::string text = Format("task = \"{}\"\n", NameOf(recipe.task)) + runner.FormatSettings(recipe);
  if (recipe.keep_tensors) text += Format("keep_tensors = {}\n", *recipe.keep_tensors);
  if (!recipe.labels.empty()) text += LabelLines(recipe.labels);
  for (const auto& [camera, frames] : recipe.cameras) {
    text += Heading("input", camera);
    std::vector<std::string> quoted;
    for (const std::string& frame : frames) quoted.push_back(QuotedForToml(frame));
    if (frames != std::vector{camera}) text += Format("frames = [{}]\n", Join(quoted, ", "));
    text += PictureLines(recipe.inputs.at(frames.front()).picture);
  }
  for (const auto& [name, input] : recipe.inputs) {
    if (input.feed != Feed::kPicture) {
      text += Heading("input", name) + ChoiceLine("feed", input.feed) + ValueLines(input);
    } else if (recipe.cameras.empty()) {
      text += Heading("input", name) + PictureLines(input.picture);
    }
  }
  for (const auto& [name, output] : recipe.outputs)
    text += Heading("output", name) + runner.FormatOutput(output);
  return text;
}

}  // namespace assay
