// ReadCocoLabels.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "datasets/layout.h"
#include "media/pixels.h"
#include "media/run_lengths.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// "val2017", of instances_val2017.json.
std::string LastWordOf(const fs::path& file) {
  const std::string stem = file.stem();
  return stem.substr(stem.rfind('_') + 1);
}

// Label Studio names a picture by its place on the server, and exports it under its last name alone.
fs::path FindPicture(const fs::path& file, const fs::path& name) {
  const fs::path folder = fs::absolute(file).parent_path();
  const std::string split = LastWordOf(file);
  std::error_code ignored;
  for (const fs::path& tried : {name, name.filename()}) {
    for (const fs::path& base : {folder, folder.parent_path()}) {
      for (const fs::path& place :
           {base, base / "images" / split, base / split, base / "images", base / "data"}) {
        if (fs::is_regular_file(place / tried, ignored)) return (place / tried).lexically_normal();
      }
    }
  }
  ThrowInvalid("there is no picture '{}' beside it, or in images/, data/ or {}/: move the pictures there",
               name.string(), split);
}

// By id, in which COCO's own have gaps. Roboflow puts a parent of all categories first, which has no boxes.
std::map<Json, std::string> CategoriesOf(const Json& json) {
  std::map<Json, std::string> names;
  std::set<Json> parents;
  for (const Json& category : json.at("categories")) {
    if (!names.emplace(category.at("id"), category.value("name", "")).second)
      ThrowInvalid("two categories have the id {}: remove one", category.at("id").dump());
    parents.insert(category.value("supercategory", Json()));
  }
  const auto is_of_first = [&](const Json& annotation) {
    return annotation.at("category_id") == names.begin()->first;
  };
  if (names.size() > 1 && parents.contains("none") && parents.contains(names.begin()->second) &&
      std::ranges::none_of(json.at("annotations"), is_of_first))
    names.erase(names.begin());
  return names;
}

std::vector<std::string> InOrder(const std::map<Json, std::string>& categories) {
  std::vector<std::string> names;
  names.reserve(categories.size());
  for (const auto& [id, name] : categories) names.push_back(name);
  return names;
}

// Returns each picture's position by its id. They go in the order of their ids, by which pycocotools settles
// ties between scores.
std::map<Json, size_t> AddPictures(const fs::path& file, std::vector<Json> images, DataSet& set) {
  std::ranges::stable_sort(images, {}, [](const Json& image) -> const Json& { return image.at("id"); });
  std::map<Json, size_t> places;
  std::set<fs::path> seen;
  for (const Json& image : images) {
    if (!places.emplace(image.at("id"), set.items.size()).second)
      ThrowInvalid("two pictures have the id {}: give each its own", image.at("id").dump());
    Labelled& item = set.items.emplace_back(FindPicture(file, PortablePath(image.at("file_name"))));
    if (!seen.insert(item.picture).second) {
      if (image.contains("frame"))
        ThrowInvalid("it is of a video's frames, and only pictures are scored: run a folder of frames");
      ThrowInvalid("two of its pictures are both '{}': correct their file_name", item.picture.string());
    }
    const auto side = [&](const char* key) {
      const Json value = image.value(key, Json());
      return value.is_number() && value > 0 && value < INT32_MAX ? value.get<int>() : 0;
    };
    item.labelled_size = {.height = side("height"), .width = side("width")};
  }
  return places;
}

// Outlines, or runs of pixels as numbers or as text.
void ReadSegmentation(const Json& annotation, TrueBox& box) {
  const Json given = annotation.value("segmentation", Json());
  if (given.empty()) ThrowInvalid("it has no segmentation: export the labels with their outlines or masks");
  if (given.is_array()) {
    given.get_to(box.outlines);
    if (std::ranges::any_of(box.outlines, [](const auto& outline) { return outline.size() % 2 != 0; }))
      ThrowInvalid("an outline has an odd count of numbers: correct it");
    return;
  }
  const auto [height, width] = given.at("size").get<std::array<int, 2>>();
  RequirePictureSize(width, height);
  const Json& counts = given.at("counts");
  box.mask = {
      width, height,
      counts.is_string() ? DecodeRuns(counts.get<std::string>()) : counts.get<std::vector<uint32_t>>()};
  ObjectRuns(box.mask);
}

void ReadKeypoints(const Json& annotation, TrueBox& box) {
  if (!annotation.contains("keypoints"))
    ThrowInvalid("it has no keypoints: name the file that has them, such as person_keypoints_val2017.json");
  const auto numbers = annotation.at("keypoints").get<std::vector<float>>();
  if (numbers.size() % 3 != 0)
    ThrowInvalid("its keypoints are not an x, a y and a visibility each: correct them");
  for (size_t i = 0; i < numbers.size(); i += 3)
    box.keypoints.push_back({numbers[i], numbers[i + 1], numbers[i + 2]});
  if (const Json area = annotation.value("area", Json()); area.is_number() && area > 0)
    box.area = area.get<double>();
}

void ReadShape(const Json& annotation, LabelKind kind, TrueBox& box) {
  if (kind == LabelKind::kKeypoints) ReadKeypoints(annotation, box);
  if (kind == LabelKind::kOutlines || kind == LabelKind::kRotated) ReadSegmentation(annotation, box);
  if (kind == LabelKind::kRotated && (box.outlines.size() != 1 || box.outlines[0].size() != 8))
    ThrowInvalid("its segmentation is not the four corners of an oriented box: correct it");
}

void AddAnnotations(const fs::path& file, const Json& json, const Classes& classes, LabelKind kind,
                    DataSet& set) {
  const std::map<Json, size_t> places = AddPictures(file, json.at("images"), set);
  if (json.at("annotations").empty()) ThrowInvalid("it holds no boxes: name the file of instances");
  const std::map<Json, std::string> names = CategoriesOf(json);
  std::map<Json, int> indices;
  for (auto name = names.begin();
       const int index : classes.Match(InOrder(names), file.filename(), set.warnings))
    indices[name++->first] = index;
  std::map<std::string, int> unknown;
  for (int number = 1; const Json& annotation : json.at("annotations")) {
    const std::string place = Format("annotation {}", number++);
    const auto image = places.find(annotation.at("image_id"));
    const Json& category = annotation.at("category_id");
    if (image == places.end())
      ThrowInvalid("{}: no picture has the id {}: add it to images, or remove the annotation", place,
                   annotation.at("image_id").dump());
    if (!indices.contains(category))
      ThrowInvalid("{}: no category has the id {}: add it to categories, or remove the annotation", place,
                   category.dump());
    const auto [x, y, width, height] = annotation.at("bbox").get<std::array<float, 4>>();
    const Json crowd = annotation.value("iscrowd", Json(0));
    TrueBox box = {indices.at(category), {x, y, x + width, y + height}, crowd == 1 || crowd == true};
    if (box.index != kUnknownClass) WithContext(place, [&] { ReadShape(annotation, kind, box); });
    box.index == kUnknownClass ? void(++unknown[names.at(category)])
                               : set.items[image->second].boxes.push_back(box);
  }
  NoteUnknownClasses(unknown, set);
}

void Parse(const fs::path& file, const std::function<void(const Json&)>& read) {
  const std::string text = ReadTextFile(file);
  try {
    WithContext(file.string(), [&] { read(ParseJson<Json>(text, /*most_values=*/INT64_MAX)); });
  } catch (const Json::exception& error) {
    ThrowInvalid("{}: it is not COCO's JSON: {}; it needs images, categories and annotations", file.string(),
                 JsonCause(error));
  }
}

}  // namespace

fs::path FindCocoFile(const fs::path& folder, std::vector<std::string>& warnings, LabelKind kind) {
  // By the split in its name or its folder's; and COCO's own files of key points hold boxes too.
  std::map<std::pair<DataSplit, bool>, std::vector<fs::path>> ranked;
  std::vector<fs::path> places = {folder, folder / "annotations"};
  for (const fs::path& entry : EntriesOf(folder)) {
    if (SplitNamed(entry.filename().native()) != DataSplit::kNone) places.push_back(entry);
  }
  for (const fs::path& place : places) {
    for (const fs::path& file : EntriesOf(place)) {
      if (ExtensionOf(file) != ".json") continue;
      const DataSplit split =
          std::min(SplitNamed(LastWordOf(file)), SplitNamed(place.lexically_relative(folder).native()));
      const bool has_keypoints = file.filename().native().find("keypoints") != std::string::npos;
      ranked[{split, has_keypoints != (kind == LabelKind::kKeypoints)}].push_back(file);
    }
  }
  for (auto rank = ranked.begin(); rank != ranked.end(); ++rank) {
    std::vector<fs::path>& files = rank->second;
    std::erase_if(
        files, [](const fs::path& file) { return ReadTextFile(file).find("\"bbox\"") == std::string::npos; });
    if (files.size() > 1)
      ThrowInvalid("'{}' and '{}' both hold boxes: name one of them", files[0].string(), files[1].string());
    if (files.empty()) continue;
    std::vector<std::string> others;
    for (auto other = std::next(rank); other != ranked.end() && rank->first.first != DataSplit::kNone;
         ++other) {
      for (const fs::path& file : other->second) others.push_back(file.lexically_relative(folder));
    }
    if (!others.empty())
      warnings.push_back(Format("only '{}' is read, which leaves out {}",
                                files[0].lexically_relative(folder).string(), QuotedList(others)));
    if (rank->first.first == DataSplit::kTraining)
      warnings.emplace_back("there is only a training split, on which a model scores too well");
    return files[0];
  }
  return {};
}

std::vector<std::string> CocoCategories(const fs::path& file) {
  std::vector<std::string> names;
  Parse(file, [&](const Json& json) { names = InOrder(CategoriesOf(json)); });
  return names;
}

DataSet ReadCocoLabels(const fs::path& path, const Classes& classes, LabelKind kind) {
  DataSet set;
  const fs::path file = fs::is_directory(path) ? FindCocoFile(path, set.warnings, kind) : path;
  if (file.empty() || IsYamlFile(file)) return {};
  if (ExtensionOf(file) != ".json")
    ThrowInvalid("'{}' is not COCO's JSON: for YOLO labels, give the data.yaml or the pictures' folder",
                 file.string());
  set.layout = Format("the COCO annotations of {}",
                      (fs::is_directory(path) ? file.lexically_relative(path) : file.filename()).string());
  Parse(file, [&](const Json& json) { AddAnnotations(file, json, classes, kind, set); });
  return set;
}

}  // namespace assay
