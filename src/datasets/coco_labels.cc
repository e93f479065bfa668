// ReadCocoLabels.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "datasets/data_set.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Empty if there is none.
fs::path FindAnnotations(const fs::path& folder) {
  std::vector<fs::path> found;
  for (const fs::path& place : {folder, folder / "annotations"}) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      const fs::path& file = entry.path();
      if (file.extension() == ".json" && ReadFile(file).find("\"bbox\"") != std::string::npos)
        found.push_back(file);
    }
  }
  if (found.size() > 1)
    ThrowInvalid("'{}' and '{}' both hold boxes: name one of them", found[0].string(), found[1].string());
  return found.empty() ? fs::path() : found[0];
}

fs::path FindPicture(const fs::path& file, const std::string& name) {
  const fs::path folder = fs::absolute(file).parent_path();
  const std::string stem = file.stem();
  const std::string split = stem.substr(stem.rfind('_') + 1);  // Of instances_val2017.json.
  for (const fs::path& base : {folder, folder.parent_path()}) {
    for (const fs::path& place : {base, base / "images", base / split, base / "images" / split}) {
      if (fs::is_regular_file(place / name)) return place / name;
    }
  }
  ThrowInvalid("there is no picture '{}' beside it, or in images/ or {}/: move the pictures there", name,
               split);
}

// By name if the engine knows any. Otherwise in the order of their ids, which COCO's own have gaps in.
std::map<Json, int> IndicesOf(const Json& categories, const Classes& classes) {
  std::map<Json, int> indices;
  for (const Json& category : categories) {
    const std::string name = category.value("name", "");
    const bool is_word = name.find_first_not_of("0123456789") != std::string::npos ||
                         std::ranges::count(classes.labels, name) > 0;
    indices[category.at("id")] = is_word ? classes.Find(name).value_or(-1) : -1;
  }
  if (std::ranges::none_of(indices, [](const auto& entry) { return entry.second >= 0; })) {
    // Roboflow puts a parent of all categories first.
    for (int index = std::ssize(indices) == classes.count + 1 ? -1 : 0; auto& entry : indices)
      entry.second = index++;
  }
  return indices;
}

DataSet Parse(const fs::path& file, const Classes& classes) {
  const Json json = ParseJson<Json>(ReadTextFile(file), /*most_values=*/INT64_MAX);
  DataSet set = {Format("the COCO annotations of {}", file.filename().string())};
  std::map<Json, size_t> places;
  for (const Json& image : json.at("images")) {
    places[image.at("id")] = set.items.size();
    set.items.push_back({FindPicture(file, image.at("file_name"))});
  }
  if (json.at("annotations").empty()) ThrowInvalid("it holds no boxes: name the file of instances");
  const std::map<Json, int> indices = IndicesOf(json.at("categories"), classes);
  for (int number = 1; const Json& annotation : json.at("annotations")) {
    const std::string place = Format("annotation {}", number++);
    const auto image = places.find(annotation.at("image_id"));
    const auto index = indices.find(annotation.at("category_id"));
    if (image == places.end())
      ThrowInvalid("{}: no picture has the id {}: add it to images, or remove the annotation", place,
                   annotation.at("image_id").dump());
    if (index == indices.end() || index->second < 0)
      ThrowInvalid(
          "{}: the category {} is none of the engine's classes: rename it, or build the engine with these "
          "labels",
          place, annotation.at("category_id").dump());
    const auto [x, y, width, height] = annotation.at("bbox").get<std::array<float, 4>>();
    const Json crowd = annotation.value("iscrowd", Json(0));
    set.items[image->second].boxes.push_back(
        {Classes{{}, classes.count}.Require(std::to_string(index->second), place),
         {x, y, x + width, y + height},
         crowd == 1 || crowd == true});
  }
  return set;
}

}  // namespace

DataSet ReadCocoLabels(const fs::path& path, const Classes& classes) {
  const fs::path file = fs::is_directory(path) ? FindAnnotations(path) : path;
  if (file.empty()) return {};
  if (file.extension() != ".json")
    ThrowInvalid("'{}' is not COCO's JSON: for YOLO labels, give the pictures' folder", file.string());
  try {
    return WithContext(file.string(), [&] { return Parse(file, classes); });
  } catch (const Json::exception& error) {
    ThrowInvalid("{}: it is not COCO's JSON: {}; it needs images, categories and annotations", file.string(),
                 JsonCause(error));
  }
}

}  // namespace assay
