// ReadYoloLabels: a text file for each picture, beside it or in the same place below labels/.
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

fs::path LabelsFor(const fs::path& picture) {
  std::vector<fs::path> parts(picture.begin(), picture.end());
  const auto images = std::find_if(parts.rbegin(), parts.rend(), [](const fs::path& part) {
    return part == "images" || part == "JPEGImages";
  });
  fs::path beside = fs::path(picture).replace_extension(".txt");
  if (images == parts.rend() || fs::exists(beside)) return beside;
  *images = "labels";
  fs::path path;
  for (const fs::path& part : parts) path /= part;
  return path.replace_extension(".txt");
}

// Of a whole data set, the part that was not trained on.
fs::path PicturesOf(const fs::path& folder) {
  for (const char* inner : {"images/val", "images/valid", "val/images", "valid/images", "images"}) {
    if (fs::is_directory(folder / inner)) return folder / inner;
  }
  return folder;
}

// A class with a centre and a size, or with the corners of an outline.
TrueBox ParseBox(const std::vector<std::string>& fields, const Classes& classes, const std::string& place) {
  if (fields.size() < 5 || fields.size() % 2 == 0) {
    ThrowInvalid(
        "{}: there are {} values, but a box is a class, a centre's x and y, a width and a height: correct "
        "that line",
        place, fields.size());
  }
  std::vector<float> numbers;
  for (const std::string_view field : std::span(fields).subspan(1)) {
    const std::optional<float> number = ToNumber<float>(field);
    if (!number) ThrowInvalid("{}: '{}' is not a number: correct that line", place, field);
    numbers.push_back(*number);
    if (!(numbers.back() >= -0.01F && numbers.back() <= 1.01F))
      ThrowInvalid(
          "{}: {} is not a share of the picture, from 0 to 1: divide by the picture's width or height", place,
          field);
  }
  TrueBox box = {classes.Require(fields[0], place), {1, 1, 0, 0}};
  for (size_t i = 0; i < numbers.size(); ++i) {
    box.xyxy[i % 2] = std::min(box.xyxy[i % 2], numbers[i]);
    box.xyxy[2 + (i % 2)] = std::max(box.xyxy[2 + (i % 2)], numbers[i]);
  }
  if (numbers.size() == 4) {
    for (size_t i = 0; i < 4; ++i)
      box.xyxy[i] = numbers[i % 2] + ((i < 2 ? -0.5F : 0.5F) * numbers[2 + (i % 2)]);
  }
  return box;
}

void RequireNoStrays(const std::set<fs::path>& expected) {
  std::set<fs::path> folders;
  for (const fs::path& file : expected) folders.insert(file.parent_path());
  for (const fs::path& folder : folders) {
    if (!fs::is_directory(folder)) continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path& file = entry.path();
      const std::string name = file.filename();
      if (file.extension() != ".txt" || expected.contains(file) || name.starts_with('.')) continue;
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

DataSet ReadYoloLabels(const fs::path& folder, const Classes& classes) {
  if (!fs::is_directory(folder)) return {};
  DataSet set;
  std::set<fs::path> expected;
  const fs::path pictures = PicturesOf(folder);
  int backgrounds = 0;
  for (const fs::path& picture : ListPictures(pictures)) {
    Labelled& item = set.items.emplace_back(Labelled{.picture = picture, .has_fractions = true});
    const fs::path file = *expected.insert(LabelsFor(fs::absolute(picture).lexically_normal())).first;
    if (!fs::exists(file)) {
      ++backgrounds;
      continue;
    }
    std::istringstream lines(ReadTextFile(file));
    int number = 0;
    for (std::string line; std::getline(lines, line);) {
      const std::string place = Format("{}:{}", file.string(), ++number);
      if (const std::vector<std::string> fields = FieldsOf(line); !fields.empty())
        item.boxes.push_back(ParseBox(fields, classes, place));
    }
  }
  RequireNoStrays(expected);
  set.layout = Format("the YOLO labels of {}, where {} pictures have none", pictures.string(), backgrounds);
  return backgrounds < std::ssize(set.items) ? set : DataSet{};
}

}  // namespace assay
