// Labelled pictures, as people keep them. docs/eval.md lists the layouts.
//
// A data set's own class names, splits and picture sizes decide how it is read, and whatever is left out is
// counted in a warning.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "assay/build.h"
#include "assay/result.h"

namespace assay {

// The index of a data set's class that the engine does not have.
inline constexpr int kUnknownClass = -1;

struct TrueBox {
  int index = 0;
  std::array<float, 4> xyxy{};
  bool is_crowd = false;  // COCO's iscrowd: a detection of it is neither right nor wrong.
  // These are read only where LabelKind asks for them.
  std::vector<std::vector<double>> outlines;  // Each is x and y in turn.
  InstanceMask mask;                          // Where the labels have runs of pixels in place of outlines.
  std::vector<Keypoint> keypoints;            // A score of 0 means that the point is not labelled.
  std::optional<double> area;                 // Of the object itself, if the labels state it.
};

// What each label must have besides its box. kRotated is one outline of four corners.
enum class LabelKind : uint8_t { kBoxes, kOutlines, kKeypoints, kRotated };

// What the values in a data set's masks mean.
struct MaskLegend {
  std::map<int, int> classes;  // The engine's class for each value. Empty: the value is the class.
  bool has_colors = false;     // The values are colours, as 0xRRGGBB, and not grey levels or indices.
  bool has_void = false;       // Among two classes, 1 is the foreground, and 255 is to be ignored.
};

struct Labelled {
  std::filesystem::path picture;
  int index = 0;
  std::vector<TrueBox> boxes;
  bool has_fractions = false;  // The boxes are in fractions of the picture's sides.
  Size labelled_size;          // The picture's size when its boxes were drawn, if the labels state it.
  std::filesystem::path mask;  // Or a depth map.
  std::shared_ptr<const MaskLegend> legend;  // Null: as a default one.
  double depth_scale = 1000;                 // The value in a depth map's PNG that stands for one unit.
};

struct DataSet {
  std::string layout;  // "class folders"
  std::vector<Labelled> items;
  std::vector<std::string> warnings;
  std::vector<std::string> class_names;  // Where the classes are the data set's own, and not the engine's.
};

struct Classes {
  std::vector<std::string> labels;  // May be empty.
  int count = 0;                    // 0 if it is not known.

  // Returns the index of a class that is given by its label or its number, or nothing if `word` is neither.
  std::optional<int> Find(std::string_view word) const;
  // As Find, but throws an error that starts with `place` unless the class is found and in range.
  int Require(std::string_view word, const std::string& place) const;

  // Returns the engine's index, or kUnknownClass, for each of the class names that the file `source` lists.
  // They go by position only where the engine has no names, or else, with a warning, as many other ones.
  std::vector<int> Match(const std::vector<std::string>& names, const std::filesystem::path& source,
                         std::vector<std::string>& warnings) const;
};

// Adds a warning, if there are any labels of classes that the engine lacks. `counts` has their number by
// name.
void NoteUnknownClasses(const std::map<std::string, int>& counts, DataSet& set);

// One reader for each format, in the file of its name. Each returns no items if it finds no labels in its
// format, and throws if the labels are wrong.
DataSet ReadClassLabels(const std::filesystem::path& path, const Classes& classes);
DataSet ReadYoloLabels(const std::filesystem::path& path, const Classes& classes,
                       LabelKind kind = LabelKind::kBoxes);
DataSet ReadCocoLabels(const std::filesystem::path& path, const Classes& classes,
                       LabelKind kind = LabelKind::kBoxes);
// Reads YOLO text, COCO's JSON or a table of results, whichever is there.
DataSet ReadBoxLabels(const std::filesystem::path& path, const Classes& classes, LabelKind kind);
DataSet ReadMaskLabels(const std::filesystem::path& folder, const Classes& classes);
DataSet ReadDepthLabels(const std::filesystem::path& path);
// As ReadClassLabels, for a model that has no classes: whatever the data set names is one.
DataSet ReadIdentityLabels(const std::filesystem::path& path);

// Returns a data set's pictures, labelled or not, and without its masks. Of one that has a data.yaml, they
// are those of the split that would be scored.
std::vector<std::filesystem::path> PicturesOfDataSet(const std::filesystem::path& path);
// Returns the class names that a data.yaml, a COCO file or a data set's folder lists, in their order.
std::vector<std::string> ClassNamesOfDataSet(const std::filesystem::path& path);
// Whether the file is YAML or JSON, by its name, and so may describe a data set.
bool DescribesDataSet(const std::filesystem::path& file);

// Reads the item's mask: grey levels, palette indices or colours, as its legend says. Pixels to ignore are
// 255.
Mask ReadMask(const Labelled& item, int class_count);

// Returns the item's depth map as float32 [height, width].
Tensor ReadDepthMap(const Labelled& item);

}  // namespace assay
