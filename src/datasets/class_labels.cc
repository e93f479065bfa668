// ReadClassLabels: a labels.txt, FiftyOne's labels.json, a folder for each class, or saved results.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "datasets/layout.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

std::string Bare(std::string_view text) { return std::string(Trimmed(text, kFieldSeparators)); }

// Both the file's name and the label may hold spaces, so the line is cut where a file is found.
std::optional<Labelled> ReadLine(const std::string& line, const fs::path& folder, const Classes& classes,
                                 const std::string& place) {
  for (size_t cut = line.find_first_of(" \t,;"); cut != std::string::npos;
       cut = line.find_first_of(" \t,;", cut + 1)) {
    for (const fs::path& base : {folder / "images", folder}) {
      for (const char* ending : {"", ".jpg", ".png", ".jpeg", ".JPEG"}) {
        const fs::path picture = base / PortablePath(Bare(line.substr(0, cut)) + ending);
        std::error_code ignored;
        if (fs::is_regular_file(picture, ignored))
          return Labelled{picture, classes.Require(Bare(line.substr(cut)), place)};
      }
    }
  }
  return std::nullopt;
}

DataSet ReadList(const fs::path& file, const Classes& classes) {
  DataSet set = {Format("the labels of {}", file.filename().string())};
  std::set<fs::path> listed;
  int number = 0;
  for (std::string line : LinesOf(file)) {
    const std::string place = Format("{}:{}", file.string(), ++number);
    line = Bare(line);
    if (line.empty() || line.starts_with('#') || line.starts_with("sep=")) continue;
    const std::vector<std::string> fields = FieldsOf(line);
    if (fields.size() < 2)
      ThrowInvalid("{}: '{}' is not a picture's name and its class: write one such pair on each line", place,
                   line);
    std::optional<Labelled> item = ReadLine(line, file.parent_path(), classes, place);
    if (!item && fields.size() == 2)
      item = ReadLine(fields[1] + ',' + fields[0], file.parent_path(), classes, place);
    if (!item && set.items.empty() && line.find('.') == std::string::npos && !classes.Find(fields.back()))
      continue;  // A header.
    if (!item)
      ThrowInvalid("{}: there is no picture '{}': put it beside the list or in images/, or remove the line",
                   place, fields[0]);
    if (!listed.insert(item->picture).second)
      ThrowInvalid("{}: '{}' is listed twice: remove one line", place, item->picture.string());
    set.items.push_back(*item);
  }
  return set;
}

// {"classes": [...], "labels": {STEM: INDEX or NAME}}, beside a folder data/.
DataSet ReadFiftyOne(const fs::path& file, const Classes& classes) {
  DataSet set = {Format("the labels of {}", file.filename().string())};
  std::map<std::string, int> unknown;
  int unlabelled = 0;
  try {
    const auto json = ParseJson<nlohmann::json>(ReadTextFile(file), /*most_values=*/INT64_MAX);
    const nlohmann::json listed = json.value("classes", nlohmann::json());
    const auto names = listed.is_null() ? std::vector<std::string>() : listed.get<std::vector<std::string>>();
    const std::vector<int> indices = classes.Match(names, file, set.warnings);
    const fs::path data = file.parent_path() / "data";
    for (const fs::path& picture : ListPictures(data)) {
      nlohmann::json label = json.at("labels").value(
          picture.lexically_relative(data).replace_extension().string(), nlohmann::json());
      if (label.is_object()) label = nlohmann::json(label.at("label"));
      if (label.is_null()) {
        ++unlabelled;
      } else if (!label.is_number_unsigned() || label >= names.size()) {
        set.items.push_back(
            {picture,
             classes.Require(label.is_string() ? label.get<std::string>() : label.dump(), file.string())});
      } else if (const size_t own = label; indices[own] == kUnknownClass) {
        ++unknown[names[own]];
      } else {
        set.items.push_back({picture, indices[own]});
      }
    }
  } catch (const nlohmann::json::exception& error) {
    ThrowInvalid("{}: it is not FiftyOne's JSON of classes: {}; export the data set again", file.string(),
                 JsonCause(error));
  }
  NoteUnknownClasses(unknown, set);
  if (unlabelled > 0)
    set.warnings.push_back(Format("{} without a label were left out", Counted(unlabelled, "picture")));
  return set;
}

// Counts the files in the pictures' folders that are in no format that we read.
void NoteOtherFiles(const std::vector<fs::path>& pictures, DataSet& set) {
  const std::set<fs::path> known(pictures.begin(), pictures.end());
  std::set<fs::path> folders;
  for (const fs::path& picture : pictures) folders.insert(picture.parent_path());
  std::vector<std::string> others;
  for (const fs::path& folder : folders) {
    for (const fs::path& file : EntriesOf(folder)) {
      const bool is_litter = file.filename() == "Thumbs.db" || file.filename() == "desktop.ini";
      if (!known.contains(file) && !is_litter && !fs::is_directory(file)) others.push_back(file.filename());
    }
  }
  if (!others.empty())
    set.warnings.push_back(Format("left out, as no pictures that Assay reads: {} ({})",
                                  Counted(std::ssize(others), "file"), QuotedList(others)));
}

// Returns each folder's class: by its name, or its number, or else by its place in alphabetical order.
std::map<std::string, int> ClassesOfFolders(const std::set<std::string>& folders, const Classes& classes,
                                            DataSet& set) {
  std::map<std::string, int> indices;
  for (const std::string& folder : folders) indices[folder] = classes.Find(folder).value_or(kUnknownClass);
  const auto known =
      std::ranges::count_if(indices, [](const auto& entry) { return entry.second != kUnknownClass; });
  const bool goes_by_order = known < std::ssize(folders) && std::ssize(folders) == classes.count &&
                             (known == 0 || classes.labels.empty());
  if (!goes_by_order) return known == 0 ? std::map<std::string, int>() : indices;
  set.layout += ", numbered in alphabetical order as torchvision does";
  if (!classes.labels.empty()) {
    set.warnings.push_back(
        Format("no folder ({}) has the name of a class ({}), so they are taken in alphabetical order",
               QuotedList(std::vector(folders.begin(), folders.end())), QuotedList(classes.labels)));
  }
  for (int index = 0; auto& entry : indices) entry.second = index++;
  return indices;
}

DataSet ReadFolders(const fs::path& root, const Classes& classes) {
  DataSet set = {"class folders"};
  std::vector<fs::path> pictures = ListPictures(root);
  const std::string split = KeepOneSplit(root, pictures, set.warnings, /*has_class_folders=*/true);
  if (!split.empty()) set.layout += Format(" of the split '{}'", split);
  // The first folder below the root, or below the split's. Empty for a picture that is in none.
  const auto folder_of = [&](const fs::path& picture) {
    bool is_below = split.empty();
    for (const fs::path& part : picture.lexically_relative(root).parent_path()) {
      if (is_below) return part.string();
      is_below = SplitNamed(part.native()) != DataSplit::kNone;
    }
    return std::string();
  };
  std::set<std::string> folders;
  for (const fs::path& picture : pictures) folders.insert(folder_of(picture));
  folders.erase("");
  const auto is_split = [&](const std::string& name) {
    return SplitNamed(name) != DataSplit::kNone && !classes.Find(name);
  };
  if (std::ranges::all_of(folders, is_split)) return {};
  const std::map<std::string, int> indices = ClassesOfFolders(folders, classes, set);
  if (indices.empty()) return {};
  std::map<std::string, int> unknown;
  for (const fs::path& picture : pictures) {
    const std::string folder = folder_of(picture);
    if (folder.empty()) ThrowInvalid("'{}' is in no class's folder: move it into one", picture.string());
    if (indices.at(folder) == kUnknownClass) {
      ++unknown[folder];
      continue;
    }
    set.items.push_back({picture, Classes{{}, classes.count}.Require(std::to_string(indices.at(folder)),
                                                                     picture.parent_path())});
  }
  NoteUnknownClasses(unknown, set);
  NoteOtherFiles(pictures, set);
  return set;
}

// A text file for each picture, as Ultralytics saves a classifier's results: "SCORE LABEL", best first.
DataSet ReadScoredClasses(const fs::path& folder, const Classes& classes) {
  DataSet set = {"the best class in each picture's YOLO text"};
  int unlabelled = 0;
  for (const fs::path& picture :
       ListPictures(fs::is_directory(folder / "images") ? folder / "images" : folder)) {
    const fs::path file = YoloFileOf(picture);
    const std::vector<std::string> lines = fs::exists(file) ? LinesOf(file) : std::vector<std::string>();
    if (lines.empty()) {
      ++unlabelled;
      continue;
    }
    const size_t cut = lines[0].find_first_of(" \t");
    const std::string score = lines[0].substr(0, cut);
    if (cut == std::string::npos || score.find('.') == std::string::npos || !ToNumber<float>(score)) {
      if (set.items.empty()) return {};
      ThrowInvalid("{}:1: '{}' is not a score and a class: correct that line", file.string(), lines[0]);
    }
    set.items.push_back({picture, classes.Require(Trimmed(lines[0].substr(cut)), file.string() + ":1")});
  }
  if (unlabelled > 0 && !set.items.empty())
    set.warnings.push_back(Format("{} without a label were left out", Counted(unlabelled, "picture")));
  return set;
}

fs::path FindFile(const fs::path& folder, std::string_view name) {
  for (const fs::path& file : EntriesOf(folder)) {
    if (Lowercase(file.filename().native()) == name) return file;
  }
  return {};
}

}  // namespace

DataSet ReadClassLabels(const fs::path& path, const Classes& classes) {
  if (IsYamlFile(path)) return {};
  if (!fs::is_directory(path)) {
    if (DataSet set = ReadCsvLabels(path, classes, std::nullopt); !set.items.empty()) return set;
    return ExtensionOf(path) == ".json" ? ReadFiftyOne(path, classes) : ReadList(path, classes);
  }
  const fs::path folder = (path / "").parent_path();
  if (const fs::path file = FindFile(folder, "labels.json");
      !file.empty() && fs::is_directory(folder / "data"))
    return ReadFiftyOne(file, classes);
  // Beside class folders, a labels.txt holds the classes' names.
  if (DataSet set = fs::exists(folder / "images") ? DataSet{} : ReadFolders(folder, classes);
      !set.items.empty())
    return set;
  for (const char* name : {"labels.txt", "labels.csv"}) {
    fs::path file = FindFile(folder, name);
    if (file.empty() && folder.filename() == "images")
      file = FindFile(fs::absolute(folder).parent_path(), name);
    if (!file.empty()) return ReadList(file, classes);
  }
  const DataSet set = ReadScoredClasses(folder, classes);
  return set.items.empty() ? ReadCsvLabels(folder, classes, std::nullopt) : set;
}

DataSet ReadIdentityLabels(const fs::path& path) {
  std::set<std::string> names;
  std::vector<fs::path> lists = {path};
  if (fs::is_directory(path)) {
    lists = {FindFile(path, "labels.txt"), FindFile(path, "labels.csv")};
    for (const fs::path& picture : ListPictures(path)) {
      for (const fs::path& part : picture.lexically_relative(path).parent_path()) {
        if (SplitNamed(part.native()) == DataSplit::kNone && part != "images") names.insert(part);
      }
    }
  }
  for (const fs::path& list : lists) {
    if (list.empty() || DescribesDataSet(list)) continue;
    for (const std::string& line : LinesOf(list)) {
      const std::vector<std::string> fields = FieldsOf(line);
      // A header has no dot, as a file's name does.
      if (fields.size() >= 2 && (line.find('.') != std::string::npos || !names.empty()))
        names.insert(fields.back());
    }
  }
  const Classes classes = {{names.begin(), names.end()}};
  DataSet set = ReadClassLabels(path, classes);
  set.class_names = classes.labels;
  return set;
}

}  // namespace assay
