// Labelled pictures, as people keep them. docs/eval.md lists the layouts.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "assay/engine.h"

namespace assay {

struct TrueBox {
  int index = 0;
  std::array<float, 4> xyxy{};
  bool is_crowd = false;  // Finding it counts neither way.
};

struct Labelled {
  std::filesystem::path picture;
  int index = 0;
  std::vector<TrueBox> boxes;
  bool has_fractions = false;  // The boxes are in shares of the picture's sides.
  std::filesystem::path mask;
};

struct DataSet {
  std::string layout;  // "class folders"
  std::vector<Labelled> items;
};

struct Classes {
  std::vector<std::string> labels;  // May be empty.
  int count = 0;                    // 0 if it is not known.

  // By label, or by number. Empty if it is neither.
  std::optional<int> Find(std::string_view word) const;
  // Throws, after `place`, unless it is found and in range.
  int Require(std::string_view word, const std::string& place) const;
};

Classes ClassesOf(const EngineInfo& info);

// Each is empty if it finds no labels of its kind, and throws if they are wrong.
DataSet ReadDataSet(const std::filesystem::path& path, Task task, const Classes& classes);
DataSet ReadClassLabels(const std::filesystem::path& path, const Classes& classes);
DataSet ReadYoloLabels(const std::filesystem::path& folder, const Classes& classes);
DataSet ReadCocoLabels(const std::filesystem::path& path, const Classes& classes);
DataSet PairMasks(const std::filesystem::path& folder);

bool IsMaskFile(const std::filesystem::path& path);

inline constexpr std::string_view kFieldSeparators = " \t,;\"";
std::vector<std::string> FieldsOf(std::string_view line);

}  // namespace assay
