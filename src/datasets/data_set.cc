#include "datasets/data_set.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "tasks/recipe.h"

namespace assay {
namespace {

// "Great_White shark" is "great white shark".
std::string Plain(std::string_view label) {
  std::string plain(label.substr(0, label.find(',')));
  std::ranges::transform(plain, plain.begin(),
                         [](unsigned char letter) { return letter == '_' ? ' ' : std::tolower(letter); });
  return plain;
}

}  // namespace

std::optional<int> Classes::Find(std::string_view word) const {
  auto found = std::ranges::find(labels, word);
  if (found == labels.end()) found = std::ranges::find(labels, Plain(word), Plain);
  if (found != labels.end()) return static_cast<int>(found - labels.begin());
  double number = 0;
  const auto [stop, problem] = std::from_chars(word.begin(), word.end(), number);
  const bool is_whole =
      problem == std::errc() && stop == word.end() && std::abs(number) < 1e9 && number == std::floor(number);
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

Classes ClassesOf(const EngineInfo& info) {
  Classes classes = {info.labels, static_cast<int>(info.labels.size())};
  if (classes.count > 0 || info.outputs.size() != 1) return classes;
  const Shape& shape = info.outputs[0].shape;
  if (shape.size() < 2 || std::count(shape.begin() + 1, shape.end(), kOpen) > 0) return classes;
  if (info.task == Task::kClassify)
    classes.count = std::max(2, static_cast<int>(ElementCount({shape.begin() + 1, shape.end()})));
  const Head head = ParseRecipe(info.recipe, "its recipe").head;
  if (info.task == Task::kDetect && head == Head::kYoloV8)
    classes.count = static_cast<int>(std::min(shape[1], shape.back())) - 4;
  if (info.task == Task::kDetect && (head == Head::kYoloV5 || head == Head::kYoloX))
    classes.count = static_cast<int>(shape.back()) - 5;
  return classes;
}

std::vector<std::string> FieldsOf(std::string_view line) {
  std::vector<std::string> fields;
  for (size_t first = line.find_first_not_of(kFieldSeparators); first != std::string_view::npos;) {
    const size_t end = line.find_first_of(kFieldSeparators, first);
    fields.emplace_back(line.substr(first, end - first));
    first = line.find_first_not_of(kFieldSeparators, end);
  }
  return fields;
}

bool IsMaskFile(const std::filesystem::path& path) { return path.stem().string().ends_with("_mask"); }

DataSet PairMasks(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> pictures = ListPictures(folder);
  std::erase_if(pictures, [](const std::filesystem::path& path) {
    return path.stem().string().ends_with("_overlay") && IsWrittenByAssay(path);
  });
  std::multimap<std::string, std::filesystem::path> masks;
  for (const std::filesystem::path& path : pictures) {
    if (IsMaskFile(path)) masks.emplace(path.stem(), path);
  }
  if (masks.empty()) return {};
  std::erase_if(pictures, IsMaskFile);
  DataSet set = {"pictures with _mask files"};
  for (const std::filesystem::path& picture : pictures) {
    const auto [first, end] = masks.equal_range(picture.stem().string() + "_mask");
    if (first == end)
      ThrowInvalid("'{}' has no file named {}_mask: add one, or move the picture away", picture.string(),
                   picture.stem().string());
    // Of several, the one that shares most of its path.
    const auto nearest = std::ranges::max_element(first, end, {}, [&](const auto& mask) {
      return std::distance(picture.begin(), std::ranges::mismatch(picture, mask.second).in1);
    });
    set.items.push_back({.picture = picture, .mask = masks.extract(nearest).mapped()});
  }
  std::erase_if(masks, [](const auto& mask) { return IsWrittenByAssay(mask.second); });
  if (!masks.empty())
    ThrowInvalid("'{}' is the mask of no picture: add the picture, or move the mask away",
                 masks.begin()->second.string());
  return set;
}

DataSet ReadDataSet(const std::filesystem::path& path, Task task, const Classes& classes) {
  if (!std::filesystem::exists(path)) RefuseMissing(path);
  if (task == Task::kClassify) return ReadClassLabels(path, classes);
  const bool is_folder = std::filesystem::is_directory(path);
  if (task == Task::kSegment) return is_folder ? PairMasks(path) : DataSet{};
  DataSet set = is_folder ? ReadYoloLabels(path, classes) : DataSet{};
  return set.items.empty() ? ReadCocoLabels(path, classes) : set;
}

}  // namespace assay
