// What the readers of this folder share: splits, the files that describe a data set, and lines of fields.
#pragma once

#include <span>

#include "datasets/data_set.h"

namespace assay {

// In the order in which they are preferred for scoring.
enum class DataSplit : uint8_t { kValidation, kTest, kTraining, kNone };

// Knows names such as "valid", "val2017", "Test", "train_masks" and CVAT's "obj_train_data".
DataSplit SplitNamed(std::string_view name);

// Where folders below `root` divide the pictures into splits, keeps only the one to score, and warns of the
// rest. With `has_class_folders`, the folder that holds a picture is its class, even if it is named "train".
// Returns the split's name, or nothing.
std::string KeepOneSplit(const std::filesystem::path& root, std::vector<std::filesystem::path>& pictures,
                         std::vector<std::string>& warnings, bool has_class_folders = false);

// An Ultralytics data.yaml.
struct DataYaml {
  std::filesystem::path file;
  std::vector<std::string> names;
  int keypoint_values = 0;  // That follow each box.
  int values_per_keypoint = 0;
  std::optional<double> depth_scale;
  struct Entry {
    std::string key;
    std::vector<std::filesystem::path> sources;  // Folders of pictures, or text files that list them.
    bool exists = false;
  };
  std::vector<Entry> splits;  // The one to score first.

  // Returns the pictures of the first split that is there, and names it in the set's layout.
  std::vector<std::filesystem::path> Pictures(DataSet& set) const;
};

bool IsYamlFile(const std::filesystem::path& path);
DataYaml ReadDataYaml(const std::filesystem::path& file);
// Reads `path` itself if it is a YAML file, or else the one in that folder that lists class names.
std::optional<DataYaml> FindDataYaml(const std::filesystem::path& path);

// Returns the file of class names in that folder, as CVAT, Darknet and Label Studio write it, or an empty
// path.
std::filesystem::path FindNamesFile(const std::filesystem::path& folder);

// Returns the COCO file of a data set's folder, or an empty path.
std::filesystem::path FindCocoFile(const std::filesystem::path& folder, std::vector<std::string>& warnings,
                                   LabelKind kind = LabelKind::kBoxes);
// Returns its categories' names, in the order of their ids.
std::vector<std::string> CocoCategories(const std::filesystem::path& file);

// Returns where a picture's YOLO text is, or would be: beside the picture, or in the same place below
// labels/.
std::filesystem::path YoloFileOf(const std::filesystem::path& picture);

// Reads the table that `assay run` writes: a .csv file, or a folder's predictions.csv. Without a `kind`, it
// holds classes, and each picture's best is its label. Returns no items if there is no such table.
DataSet ReadCsvLabels(const std::filesystem::path& path, const Classes& classes,
                      std::optional<LabelKind> kind);

// Whether a picture below `root` is a mask, by its name or its folder's.
bool IsMaskFile(const std::filesystem::path& root, const std::filesystem::path& picture);

// Whether a picture below `root` is a depth map, likewise.
bool IsDepthFile(const std::filesystem::path& root, const std::filesystem::path& picture);

// Returns a folder's entries that are not hidden, sorted, or nothing if there is no such folder.
std::vector<std::filesystem::path> EntriesOf(const std::filesystem::path& folder);
// Returns a text file's lines, trimmed, without blank ones at its end.
std::vector<std::string> LinesOf(const std::filesystem::path& file);
// Takes a path that may have been written on Windows.
std::filesystem::path PortablePath(std::string text);

inline constexpr std::string_view kFieldSeparators = " \t,;\"";
std::vector<std::string> FieldsOf(std::string_view line);

}  // namespace assay
