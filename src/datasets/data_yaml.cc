// Ultralytics' data.yaml, which Roboflow, CVAT and FiftyOne also write.
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/python_literal.h"
#include "base/text.h"
#include "datasets/layout.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool IsSplitName(const fs::path& part) { return SplitNamed(part.native()) != DataSplit::kNone; }

std::vector<std::string> NamesIn(const YAML::Node& document) {
  const YAML::Node names = document["names"];
  if (!names || (!names.IsSequence() && !names.IsMap()) || names.size() == 0) return {};
  PythonLiteral literal = {.is_container = true};
  for (const auto& entry : names) {
    if (names.IsMap()) literal.keys.push_back(entry.first.as<std::string>());
    literal.items.push_back(
        {.text = names.IsMap() ? entry.second.as<std::string>() : entry.as<std::string>()});
  }
  std::vector<std::string> labels = WithAdvice("correct its names", [&] { return LabelsFrom(literal); });
  if (document["nc"] && document["nc"].as<int>() != std::ssize(labels))
    ThrowInvalid("it has nc: {}, but {}: correct one of them", document["nc"].as<int>(),
                 Counted(std::ssize(labels), "name"));
  return labels;
}

// An entry, or the `path` before it, often starts with its author's own folders, and Roboflow starts each
// with a "../" that leads nowhere. The longest end of it that is in the file's own folder is then meant.
fs::path Resolve(const fs::path& folder, const fs::path& root, const std::string& entry) {
  const fs::path own = PortablePath(entry).lexically_normal();
  fs::path stated = (folder / root / own).lexically_normal();
  const bool is_roboflows = entry.starts_with("../") && Exists(folder / own.lexically_relative(".."));
  if (Exists(stated) && !is_roboflows) return stated;
  for (auto first = own.begin(); first != own.end(); ++first) {
    const fs::path end = std::accumulate(first, own.end(), fs::path(), std::divides());
    // "images" alone, of "valid/images", is another folder.
    const bool keeps_split =
        std::none_of(own.begin(), first, IsSplitName) || std::any_of(first, own.end(), IsSplitName);
    if (*first != ".." && !first->empty() && !end.is_absolute() && keeps_split && Exists(folder / end))
      return (folder / end).lexically_normal();
  }
  return stated;
}

DataYaml ParseDataYaml(const fs::path& file, const std::string& text) {
  const YAML::Node document = YAML::Load(text);
  DataYaml yaml = {file};
  if (!document.IsMap()) return yaml;
  // YOLOv3 names a file of them.
  const YAML::Node names = document["names"];
  yaml.names = names && names.IsScalar() ? LinesOf(Resolve(file.parent_path(), {}, names.as<std::string>()))
                                         : NamesIn(document);
  if (const YAML::Node shape = document["kpt_shape"]) {
    const auto [points, values] = shape.as<std::array<int16_t, 2>>();
    if (points < 1 || values < 2 || values > 3)
      ThrowInvalid("its kpt_shape is not [POINTS, 2] or [POINTS, 3]: correct it");
    yaml.keypoint_values = points * values;
    yaml.values_per_keypoint = values;
  }
  if (const YAML::Node scale = document["depth_scale"]) {
    yaml.depth_scale = scale.as<double>();
    if (!std::isnormal(*yaml.depth_scale) || *yaml.depth_scale < 0)
      ThrowInvalid("its depth_scale is not above 0: correct it");
  }
  const fs::path root = PortablePath(document["path"].as<std::string>("."));
  std::set<std::string> keys;
  for (const auto& member : document) {
    DataYaml::Entry split = {member.first.as<std::string>()};
    if (!keys.insert(split.key).second) ThrowInvalid("it has the key '{}' twice: remove one", split.key);
    if (SplitNamed(split.key) == DataSplit::kNone || member.second.IsNull()) continue;
    for (const std::string& entry : member.second.IsSequence()
                                        ? member.second.as<std::vector<std::string>>()
                                        : std::vector{member.second.as<std::string>()}) {
      if (!entry.empty()) split.sources.push_back(Resolve(file.parent_path(), root, entry));
    }
    split.exists = std::ranges::any_of(split.sources, Exists);
    if (!split.sources.empty()) yaml.splits.push_back(split);
  }
  std::ranges::stable_sort(yaml.splits, {},
                           [](const DataYaml::Entry& split) { return SplitNamed(split.key); });
  return yaml;
}

// CVAT starts each line with "data/", a folder that its archive does not have.
std::vector<fs::path> ListedPictures(const fs::path& list) {
  std::vector<fs::path> pictures;
  for (int number = 0; const std::string& line : LinesOf(list)) {
    ++number;
    if (line.empty()) continue;
    fs::path picture = list.parent_path() / PortablePath(line);
    if (!Exists(picture) && line.starts_with("data/"))
      picture = list.parent_path() / PortablePath(line).lexically_relative("data");
    if (!Exists(picture))
      ThrowInvalid(
          "{}:{}: there is no picture '{}': correct the line, or export the data set with its pictures",
          list.string(), number, line);
    pictures.push_back(picture.lexically_normal());
  }
  return pictures;
}

}  // namespace

bool IsYamlFile(const fs::path& path) { return ExtensionOf(path) == ".yaml" || ExtensionOf(path) == ".yml"; }

DataYaml ReadDataYaml(const fs::path& file) {
  if (std::error_code ignored;
      fs::is_regular_file(file, ignored) && fs::file_size(file, ignored) > kMostYamlBytes)
    ThrowInvalid("'{}' is over {} MiB, too large for a data.yaml: check that it is the right file",
                 file.string(), kMostYamlBytes >> 20U);
  const std::string text = ReadTextFile(file);
  try {
    return WithContext(file.string(), [&] { return ParseDataYaml(file, text); });
  } catch (const YAML::Exception& error) {
    ThrowInvalid("{}:{}: this is not the YAML of a data set: {}; correct that line", file.string(),
                 std::max(error.mark.line, 0) + 1, error.msg);
  }
}

std::optional<DataYaml> FindDataYaml(const fs::path& path) {
  if (!fs::is_directory(path)) return IsYamlFile(path) ? std::optional(ReadDataYaml(path)) : std::nullopt;
  std::vector<fs::path> files = EntriesOf(path);
  std::erase_if(files, [](const fs::path& file) { return !IsYamlFile(file) || !fs::is_regular_file(file); });
  for (const fs::path& file : files) {
    if (Lowercase(file.stem().native()) == "data") return ReadDataYaml(file);
  }
  std::erase_if(files, [](const fs::path& file) {
    return ReadFileStart(file, kMostYamlBytes).find("names:") == std::string::npos;
  });
  if (files.size() > 1)
    ThrowInvalid("'{}' and '{}' both list class names: name the one to read", files[0].string(),
                 files[1].string());
  return files.empty() ? std::nullopt : std::optional(ReadDataYaml(files[0]));
}

std::vector<fs::path> DataYaml::Pictures(DataSet& set) const {
  const auto chosen = std::ranges::find(splits, true, &Entry::exists);
  if (splits.empty())
    ThrowInvalid("'{}' names no pictures: add a line such as `val: images/val`", file.string());
  if (chosen == splits.end())
    ThrowInvalid("{}: there is no '{}', which is its split '{}': correct that entry, or its `path`",
                 file.string(), splits[0].sources[0].string(), splits[0].key);
  if (chosen != splits.begin())
    set.warnings.push_back(
        Format("{}: its split '{}' is missing, so '{}' is read", file.string(), splits[0].key, chosen->key));
  if (SplitNamed(chosen->key) == DataSplit::kTraining)
    set.warnings.emplace_back("there is only a training split, on which a model scores too well");
  set.layout = Format("the split '{}' of {}", chosen->key, file.string());
  std::vector<fs::path> pictures;
  for (const fs::path& source : chosen->sources)
    std::ranges::move(fs::is_directory(source) ? ListPictures(source) : ListedPictures(source),
                      std::back_inserter(pictures));
  return pictures;
}

}  // namespace assay
