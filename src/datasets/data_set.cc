// A data set's pictures and class names, whatever its format.
#include "datasets/data_set.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "datasets/layout.h"

namespace assay {

namespace fs = std::filesystem;

bool DescribesDataSet(const fs::path& file) { return IsYamlFile(file) || ExtensionOf(file) == ".json"; }

DataSet ReadBoxLabels(const fs::path& path, const Classes& classes, LabelKind kind) {
  DataSet set = ReadYoloLabels(path, classes, kind);
  const bool is_table = ExtensionOf(path) == ".csv" && fs::is_regular_file(path);
  if (set.items.empty() && !is_table) set = ReadCocoLabels(path, classes, kind);
  return set.items.empty() ? ReadCsvLabels(path, classes, kind) : set;
}

std::vector<fs::path> PicturesOfDataSet(const fs::path& path) {
  DataSet set;
  const std::optional<DataYaml> yaml = FindDataYaml(path);
  if (yaml && (!yaml->splits.empty() || !fs::is_directory(path))) return yaml->Pictures(set);
  std::vector<fs::path> pictures;
  if (!fs::is_directory(path)) {
    for (const Labelled& item : ReadCocoLabels(path, {}).items) pictures.push_back(item.picture);
    return pictures;
  }
  pictures = ListPictures(path);
  // A folder named "masks" may as well hold photographs of masks.
  std::set<fs::path> names;
  const auto is_label = [&](const fs::path& picture) {
    return IsMaskFile(path, picture) || IsDepthFile(path, picture);
  };
  for (const fs::path& picture : pictures) {
    if (!is_label(picture)) names.insert(picture.stem());
  }
  std::erase_if(pictures, [&](const fs::path& picture) {
    return picture.stem().native().ends_with("_mask") ||
           (is_label(picture) &&
            (picture.stem().native().ends_with("_depth") || names.contains(picture.stem())));
  });
  return pictures;
}

std::vector<std::string> ClassNamesOfDataSet(const fs::path& path) {
  if (const std::optional<DataYaml> yaml = FindDataYaml(path)) {
    if (yaml->names.empty())
      ThrowInvalid("'{}' lists no class names: add them under `names`", yaml->file.string());
    return yaml->names;
  }
  if (!fs::is_directory(path)) return CocoCategories(path);
  if (const fs::path file = FindNamesFile(path); !file.empty()) return LinesOf(file);
  std::vector<std::string> warnings;
  if (const fs::path file = FindCocoFile(path, warnings); !file.empty()) return CocoCategories(file);
  // As torchvision numbers class folders: those of the training split, in alphabetical order.
  const auto folders_in = [](const fs::path& folder) {
    std::vector<std::string> found;
    for (const fs::path& entry : EntriesOf(folder)) {
      if (fs::is_directory(entry)) found.push_back(entry.filename());
    }
    return found;
  };
  std::vector<std::string> splits = folders_in(path);
  std::erase_if(splits, [&](const std::string& name) {
    return SplitNamed(name) == DataSplit::kNone || folders_in(path / name).empty();
  });
  const std::vector<std::string> names =
      folders_in(splits.empty() ? path : path / std::ranges::max(splits, {}, SplitNamed));
  if (names.empty() || std::ranges::count(names, "images") > 0)
    ThrowInvalid(
        "'{}' has no data.yaml, file of class names, COCO file or class folders: name a file of labels",
        path.string());
  return names;
}

}  // namespace assay
