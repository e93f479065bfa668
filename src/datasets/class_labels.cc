// ReadClassLabels: a labels.txt, or a folder for each class.
#include <algorithm>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "datasets/data_set.h"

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
        const fs::path picture = base / (Bare(line.substr(0, cut)) + ending);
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
  std::istringstream lines(ReadTextFile(file));
  std::set<fs::path> listed;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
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

DataSet ReadFolders(const fs::path& root, const Classes& classes) {
  const std::vector<fs::path> pictures = ListPictures(root);
  const auto folder_of = [&](const fs::path& picture) {
    return picture.lexically_relative(root).begin()->string();
  };
  std::set<std::string> folders;
  for (const fs::path& picture : pictures) {
    if (picture.lexically_relative(root).has_parent_path()) folders.insert(folder_of(picture));
  }
  const auto known =
      std::ranges::count_if(folders, [&](const std::string& name) { return classes.Find(name).has_value(); });
  const bool goes_by_order = known < std::ssize(folders) && std::ssize(folders) == classes.count &&
                             (known == 0 || classes.labels.empty());
  if (known == 0 && !goes_by_order) return {};
  DataSet set = {goes_by_order ? "class folders, numbered in alphabetical order as torchvision does"
                               : "class folders"};
  for (const fs::path& picture : pictures) {
    const std::string folder = folder_of(picture);
    if (!folders.contains(folder))
      ThrowInvalid("'{}' is in no class's folder: move it into one", picture.string());
    set.items.push_back({picture, goes_by_order
                                      ? static_cast<int>(std::distance(folders.begin(), folders.find(folder)))
                                      : classes.Require(folder, (root / folder).string())});
  }
  return set;
}

}  // namespace

DataSet ReadClassLabels(const fs::path& path, const Classes& classes) {
  if (!fs::is_directory(path)) return ReadList(path, classes);
  const fs::path folder = (path / "").parent_path();
  // Beside class folders, a labels.txt holds the classes' names.
  if (DataSet set = fs::exists(folder / "images") ? DataSet{} : ReadFolders(folder, classes);
      !set.items.empty())
    return set;
  for (const char* name : {"labels.txt", "labels.csv"}) {
    if (fs::exists(folder / name)) return ReadList(folder / name, classes);
    if (folder.filename() == "images" && fs::exists(folder.parent_path() / name))
      return ReadList(folder.parent_path() / name, classes);
  }
  return fs::is_directory(folder / "val") ? ReadFolders(folder / "val", classes) : DataSet{};
}

}  // namespace assay
