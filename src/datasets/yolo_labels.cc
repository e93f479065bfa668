// ReadYoloLabels: a text file for each picture, beside it or in the same place below labels/.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "datasets/layout.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBoxValues = 4;

// One line of a label file: a class, and then a box, a box with key points, or the corners of an outline.
struct Row {
  size_t item = 0;
  std::string place;
  std::string label;
  std::vector<float> numbers;
};

// What the data set says of its own labels.
struct Description {
  fs::path file;  // Empty if it says nothing.
  std::vector<std::string> names;
  std::optional<int> keypoint_values;
  int values_per_keypoint = 3;
};

fs::path WithTextExtension(fs::path path) {
  const fs::path capitals = path.replace_extension(".TXT");
  return fs::exists(capitals) ? capitals : path.replace_extension(".txt");
}

fs::path LabelsFor(const fs::path& picture) {
  std::vector<fs::path> parts(picture.begin(), picture.end());
  const auto images = std::find_if(parts.rbegin(), parts.rend(), [](const fs::path& part) {
    return part == "images" || part == "JPEGImages";
  });
  fs::path beside = WithTextExtension(picture);
  if (images == parts.rend() || fs::exists(beside)) return beside;
  *images = "labels";
  fs::path path;
  for (const fs::path& part : parts) path /= part;
  return WithTextExtension(path);
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  const fs::path relative = fs::weakly_canonical(path).lexically_relative(fs::weakly_canonical(folder));
  return !relative.empty() && *relative.begin() != "..";
}

// Unless the folder is surely part of the data set, a YAML file in it may be about anything.
std::optional<DataYaml> FindDataYamlOf(const fs::path& picture, const fs::path& folder, bool is_sure) {
  try {
    std::optional<DataYaml> yaml = FindDataYaml(folder);
    const auto holds = [&](const DataYaml::Entry& split) {
      return std::ranges::any_of(split.sources,
                                 [&](const fs::path& source) { return IsWithin(picture, source); });
    };
    return yaml && (is_sure || std::ranges::any_of(yaml->splits, holds)) ? yaml : std::nullopt;
  } catch (const Error& error) {
    if (is_sure || error.kind() != ErrorKind::kInvalid) throw;
    return std::nullopt;
  }
}

// Returns the description that is nearest to the picture, in its folders or in those of its labels. Above the
// folder that the user named, a data.yaml counts if a split holds the picture, and any other file only if the
// folders between are a data set's usual ones.
Description Describe(const fs::path& picture, const fs::path& given, std::optional<DataYaml> yaml) {
  constexpr int kMostLevelsUp = 4;
  const fs::path root = fs::absolute(given / "").lexically_normal().parent_path();
  fs::path names_file;
  int levels_up = 0;
  bool is_usual = true;
  for (fs::path folder = picture.parent_path(); levels_up <= kMostLevelsUp && folder.has_relative_path();
       folder = folder.parent_path()) {
    if (!yaml) yaml = FindDataYamlOf(picture, folder, is_usual);
    for (const fs::path& place : {folder, LabelsFor(folder / "picture.png").parent_path()}) {
      if (is_usual && names_file.empty()) names_file = FindNamesFile(place);
    }
    if (folder != root && IsWithin(folder, root)) continue;
    const std::string name = folder.filename();
    is_usual = is_usual && (name == "images" || name == "data" || SplitNamed(name) != DataSplit::kNone);
    ++levels_up;
  }
  Description description = {names_file};
  if (yaml && !yaml->names.empty()) description = {yaml->file, yaml->names};
  if (description.names.empty() && !names_file.empty()) description.names = LinesOf(names_file);
  if (yaml) description.keypoint_values = yaml->keypoint_values;
  if (yaml) description.values_per_keypoint = yaml->values_per_keypoint;
  return description;
}

void AddRows(const fs::path& file, size_t item, std::vector<Row>& rows) {
  for (int number = 0; const std::string& line : LinesOf(file)) {
    const std::vector<std::string> fields = FieldsOf(line);
    ++number;
    if (fields.empty()) continue;
    Row& row = rows.emplace_back(item, Format("{}:{}", file.string(), number), fields[0]);
    for (const std::string_view field : std::span(fields).subspan(1)) {
      const std::optional<float> value = ToNumber<float>(field);
      if (!value) ThrowInvalid("{}: '{}' is not a number: correct that line", row.place, field);
      row.numbers.push_back(*value);
    }
  }
}

// Whether the row reads as a box, and then points of `values` numbers that lie in it or are not labelled.
bool FitsKeypoints(const Row& row, size_t values) {
  const std::vector<float>& numbers = row.numbers;
  if (numbers.size() <= kBoxValues || (numbers.size() - kBoxValues) % values != 0) return false;
  for (size_t i = kBoxValues; i < numbers.size(); i += values) {
    const bool fits = values == 3 ? numbers[i + 2] == 0 || numbers[i + 2] == 1 || numbers[i + 2] == 2
                                  : numbers[i] + numbers[i + 1] == 0 ||
                                        (std::abs(numbers[i] - numbers[0]) <= numbers[2] / 2 &&
                                         std::abs(numbers[i + 1] - numbers[1]) <= numbers[3] / 2);
    if (!fits) return false;
  }
  return true;
}

// For a data set without a data.yaml. Only visibility flags tell key points from an outline for sure.
int KeypointValuesIn(const std::vector<Row>& rows) {
  const auto all_fit = [&](size_t values) {
    return !rows.empty() && std::ranges::all_of(rows, [&](const Row& row) {
      return row.numbers.size() == rows[0].numbers.size() && FitsKeypoints(row, values);
    });
  };
  if (all_fit(3)) return static_cast<int>(rows[0].numbers.size() - kBoxValues);
  if (all_fit(2))
    ThrowInvalid(
        "{}: these labels could be outlines, or boxes with key points: add a data.yaml, with a kpt_shape if "
        "they have key points",
        rows[0].place);
  return 0;
}

// For results that were saved as labels: their key points have scores in place of visibility flags, and one
// more number may follow. Returns 0 unless all rows are of that form.
int ScoredKeypointValuesIn(const std::vector<Row>& rows) {
  const size_t count = rows.empty() ? 0 : rows[0].numbers.size();
  const auto fits = [&](const Row& row) {
    if (row.numbers.size() != count) return false;
    for (size_t i = kBoxValues + 2; i < count; i += 3) {
      if (!(row.numbers[i] >= 0 && row.numbers[i] <= 1)) return false;
    }
    return true;
  };
  if (count < kBoxValues || (count - kBoxValues) % 3 == 2 || !std::ranges::all_of(rows, fits)) return 0;
  return static_cast<int>((count - kBoxValues) / 3 * 3);
}

// Takes off the score that `save_conf` puts last, if every row has one. Returns whether it did.
bool DropScores(std::vector<Row>& rows, size_t keypoint_values) {
  const auto has_score = [&](const Row& row) {
    const size_t count = row.numbers.size();
    const bool is_one_more = keypoint_values > 0 ? count == kBoxValues + keypoint_values + 1
                                                 : count > kBoxValues && count % 2 == 1;
    return is_one_more && row.numbers.back() > 0 && row.numbers.back() <= 1;
  };
  // Track numbers stand in the same place, and the first is 1.
  const auto is_one = [](const Row& row) { return row.numbers.back() == 1; };
  if (!std::ranges::all_of(rows, has_score) || std::ranges::all_of(rows, is_one)) return false;
  for (Row& row : rows) row.numbers.pop_back();
  return true;
}

std::array<float, 4> BoxOf(const Row& row, size_t keypoint_values) {
  std::span<const float> numbers = row.numbers;
  if (keypoint_values > 0 && numbers.size() != kBoxValues + keypoint_values)
    ThrowInvalid(
        "{}: there are {} values, but a class, a box and the key points of kpt_shape make {}: correct that "
        "line",
        row.place, numbers.size() + 1, 1 + kBoxValues + keypoint_values);
  numbers = numbers.first(numbers.size() - keypoint_values);
  if (numbers.size() < kBoxValues || numbers.size() % 2 != 0) {
    ThrowInvalid(
        "{}: there are {} values, but a box is a class, a centre's x and y, a width and a height: correct "
        "that line",
        row.place, numbers.size() + 1);
  }
  std::array<float, 4> box = {1, 1, 0, 0};
  // A rotated box's corners may lie well outside the picture.
  const float margin = numbers.size() == 2 * kBoxValues ? 0.5F : 0.01F;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (!(numbers[i] >= -margin && numbers[i] <= 1 + margin))
      ThrowInvalid(
          "{}: {} is not a share of the picture, from 0 to 1: divide by the picture's width or height",
          row.place, numbers[i]);
    box[i % 2] = std::min(box[i % 2], std::max(numbers[i], 0.0F));
    box[2 + (i % 2)] = std::max(box[2 + (i % 2)], std::min(numbers[i], 1.0F));
  }
  for (size_t i = 0; i < kBoxValues && numbers.size() == kBoxValues; ++i)
    box[i] = numbers[i % 2] + ((i < 2 ? -0.5F : 0.5F) * numbers[2 + (i % 2)]);
  return box;
}

// Returns the label, without its class.
TrueBox LabelOf(const Row& row, LabelKind kind, size_t keypoint_values, size_t values_per_keypoint) {
  TrueBox box = {.xyxy = BoxOf(row, keypoint_values)};
  const std::vector<float>& numbers = row.numbers;
  const auto refuse = [&](std::string_view wanted) {
    ThrowInvalid("{}: there are {} values, but this engine is scored on {}: give labels of that kind",
                 row.place, numbers.size() + 1, wanted);
  };
  if (kind == LabelKind::kKeypoints) {
    if (keypoint_values == 0) refuse("a class, a box and the key points of a data.yaml's kpt_shape");
    for (size_t i = kBoxValues; i < numbers.size(); i += values_per_keypoint) {
      const bool is_placed = numbers[i] >= 0 && numbers[i + 1] >= 0 && numbers[i] + numbers[i + 1] > 0;
      box.keypoints.push_back({numbers[i], numbers[i + 1],
                               values_per_keypoint == 3 ? numbers[i + 2] : static_cast<float>(is_placed)});
      if (box.keypoints.back().score > 0 && !(std::abs(numbers[i]) <= 2 && std::abs(numbers[i + 1]) <= 2))
        ThrowInvalid(
            "{}: a key point is not in shares of the picture, from 0 to 1: divide by its width and height",
            row.place);
    }
  } else if (kind != LabelKind::kBoxes) {
    if (kind == LabelKind::kRotated && (numbers.size() != 2 * kBoxValues || keypoint_values > 0))
      refuse("a class and four corners");
    if (numbers.size() == kBoxValues || keypoint_values > 0) refuse("a class and the corners of an outline");
    box.outlines.emplace_back(numbers.begin(), numbers.end());
  }
  return box;
}

void AddBoxes(std::vector<Row> rows, const Description& description, const Classes& classes, LabelKind kind,
              DataSet& set) {
  const auto& [file, names, stated_values, values_per_keypoint] = description;
  const std::vector<int> indices = classes.Match(names, file, set.warnings);
  const bool has_outlines = kind == LabelKind::kOutlines || kind == LabelKind::kRotated;
  int keypoint_values = stated_values ? *stated_values : has_outlines ? 0 : KeypointValuesIn(rows);
  const int scored_values =
      stated_values || has_outlines || keypoint_values > 0 ? 0 : ScoredKeypointValuesIn(rows);
  if (kind == LabelKind::kKeypoints && scored_values > 0) keypoint_values = scored_values;
  // Scored key points must not pass for an outline and its score.
  const bool may_be_keypoints = kind == LabelKind::kBoxes && scored_values > 0;
  if (!may_be_keypoints && DropScores(rows, keypoint_values))
    set.warnings.emplace_back(
        "each label ends in a score, as a model's results do: all count, whatever their scores");
  std::map<std::string, int> unknown;
  for (const Row& row : rows) {
    TrueBox box = LabelOf(row, kind, keypoint_values, values_per_keypoint);
    if (names.empty()) {
      box.index = classes.Require(row.label, row.place);
      set.items[row.item].boxes.push_back(std::move(box));
      continue;
    }
    // A number is a position in the list, even where the names are numbers too.
    const std::optional<int> number = Classes().Find(row.label);
    const int own = number ? *number : Classes{names}.Find(row.label).value_or(-1);
    if (own < 0 || own >= std::ssize(names))
      ThrowInvalid("{}: the class {} is out of range: '{}' names those from 0 to {}; correct one of them",
                   row.place, row.label, file.string(), names.size() - 1);
    box.index = indices[own];
    box.index == kUnknownClass ? void(++unknown[names[own]])
                               : set.items[row.item].boxes.push_back(std::move(box));
  }
  NoteUnknownClasses(unknown, set);
  set.layout += names.empty() ? ", with the engine's own class numbers, as the data set names none"
                              : Format(", with the class names of {}", file.filename().string());
  if (keypoint_values > 0 && kind == LabelKind::kBoxes)
    set.layout += ", of whose labels only the boxes count, and not the key points";
}

void RequireNoStrays(const std::set<fs::path>& expected) {
  std::set<fs::path> folders;
  for (const fs::path& file : expected) folders.insert(file.parent_path());
  for (const fs::path& folder : folders) {
    for (const fs::path& file : EntriesOf(folder)) {
      if (ExtensionOf(file) != ".txt" || expected.contains(file)) continue;
      const std::vector<std::string> fields = FieldsOf(ReadFileStart(file, 200));
      const auto is_number = [](const std::string& field) {
        return field.find_first_not_of("0123456789.e-\r\n") == std::string::npos;
      };
      if (fields.size() >= 5 && std::all_of(fields.begin() + 1, fields.begin() + 5, is_number))
        ThrowInvalid("{}:1: these are the labels of no picture: add the picture, or move the file away",
                     file.string());
    }
  }
}

}  // namespace

fs::path YoloFileOf(const fs::path& picture) { return LabelsFor(fs::absolute(picture).lexically_normal()); }

DataSet ReadYoloLabels(const fs::path& path, const Classes& classes, LabelKind kind) {
  const std::optional<DataYaml> yaml = FindDataYaml(path);
  if (!yaml && !fs::is_directory(path)) return {};
  DataSet set;
  std::vector<fs::path> pictures;
  const bool has_splits = yaml && (!yaml->splits.empty() || !fs::is_directory(path));
  if (has_splits) {
    pictures = yaml->Pictures(set);
  } else {
    pictures = ListPictures(fs::is_directory(path / "images") ? path / "images" : path);
    const std::string split = KeepOneSplit(path, pictures, set.warnings);
    set.layout = split.empty() ? path.string() : Format("the split '{}' of {}", split, path.string());
  }
  std::set<fs::path> expected;
  std::vector<Row> rows;
  int backgrounds = 0;
  for (const fs::path& picture : pictures) {
    const fs::path file = *expected.insert(YoloFileOf(picture)).first;
    fs::exists(file) ? AddRows(file, set.items.size(), rows) : void(++backgrounds);
    set.items.push_back({.picture = picture, .has_fractions = true});
  }
  // A list may well name only some of a folder's pictures.
  const auto lists = [](const DataYaml::Entry& split) {
    return split.exists && !fs::is_directory(split.sources[0]);
  };
  if (!has_splits || std::ranges::none_of(yaml->splits, lists)) RequireNoStrays(expected);
  if (backgrounds == std::ssize(pictures)) return {};
  set.layout = Format("the YOLO labels of {}", set.layout);
  AddBoxes(std::move(rows),
           Describe(fs::absolute(pictures[0]).lexically_normal(),
                    fs::is_directory(path) ? path : fs::absolute(path).parent_path(), yaml),
           classes, kind, set);
  if (backgrounds > 0) set.layout += Format(", and {} without labels", Counted(backgrounds, "picture"));
  return set;
}

}  // namespace assay
