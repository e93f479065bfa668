// Labelled pictures, as people keep them. docs/eval.md lists the layouts.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "assay/result.h"

namespace assay {

struct TrueBox {
  int index = 0;
  std::array<float, 4> xyxy{};
  bool is_crowd = false;  // COCO's iscrowd: a detection of it is neither right nor wrong.
};

struct Labelled {
  std::filesystem::path picture;
  int index = 0;
  std::vector<TrueBox> boxes;
  bool has_fractions = false;  // The boxes are in fractions of the picture's sides.
  std::filesystem::path mask;
};

struct DataSet {
  std::string layout;  // "class folders"
  std::vector<Labelled> items;
};

struct Classes {
  std::vector<std::string> labels;  // May be empty.
  int count = 0;                    // 0 if it is not known.

  // Returns the index of a class that is given by its label or its number, or nothing if `word` is neither.
  std::optional<int> Find(std::string_view word) const;
  // As Find, but throws an error that starts with `place` unless the class is found and in range.
  int Require(std::string_view word, const std::string& place) const;
};

// One reader for each format, in the file of its name. Each returns no items if it finds no labels in its
// format, and throws if the labels are wrong.
DataSet ReadClassLabels(const std::filesystem::path& path, const Classes& classes);
DataSet ReadYoloLabels(const std::filesystem::path& folder, const Classes& classes);
DataSet ReadCocoLabels(const std::filesystem::path& path, const Classes& classes);
DataSet ReadMaskLabels(const std::filesystem::path& folder);

bool IsMaskFile(const std::filesystem::path& path);
// Reads grey values or palette indices. With two classes, any value but 0 is foreground. With more, pixels of
// 255 are ignored.
Mask ReadMask(const std::filesystem::path& path, int class_count);

inline constexpr std::string_view kFieldSeparators = " \t,;\"";
std::vector<std::string> FieldsOf(std::string_view line);

}  // namespace assay
