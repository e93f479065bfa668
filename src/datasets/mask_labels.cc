// ReadMaskLabels: a NAME_mask file for each picture, or a file of the same name in a folder of masks.
#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "datasets/layout.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMaskEnding = "_mask";

bool IsMaskFolder(const fs::path& part) {
  const std::string name = Lowercase(part.native());
  return name == "masks" || name == "labels" || name == "annotations" || name == "ann_dir" ||
         name == "segmentationclass" || name == "segmentationobject" || name.ends_with("_masks");
}

// A picture and its mask have the same name, and their folders differ only in words such as "images".
struct Place {
  std::string name;
  fs::path folders;
  fs::path file;

  bool operator<(const Place& other) const {
    return std::tie(name, folders, file) < std::tie(other.name, other.folders, other.file);
  }
};

Place PlaceOf(const fs::path& root, const fs::path& file) {
  Place place = {file.stem(), {}, file};
  if (place.name.ends_with(kMaskEnding)) place.name.resize(place.name.size() - kMaskEnding.size());
  for (const fs::path& part : file.lexically_relative(root).parent_path()) {
    const std::string name = Lowercase(part.native());
    const bool holds_pictures =
        name == "images" || name == "imgs" || name == "img_dir" || name == "data" || name == "jpegimages";
    if (!holds_pictures && !IsMaskFolder(part)) place.folders /= part;
  }
  return place;
}

// Of the masks of that name, removes and returns the one that shares most of the picture's path. In sorted
// order, that is a neighbour.
fs::path TakeMask(const Place& picture, std::set<Place>& masks) {
  const auto shared = [&](auto mask) {
    if (mask == masks.end() || mask->name != picture.name) return ptrdiff_t{-1};
    const auto [own, other] = std::ranges::mismatch(picture.folders, mask->folders);
    return std::distance(picture.folders.begin(), own) + (picture.folders == mask->folders ? 1 : 0);
  };
  auto nearest = masks.lower_bound({picture.name, picture.folders});
  if (nearest != masks.begin() && shared(std::prev(nearest)) > shared(nearest)) --nearest;
  if (shared(nearest) < 0)
    ThrowInvalid(
        "'{}' has no file named {}_mask, and none of its own name in masks/: add one, or move the picture "
        "away",
        picture.file.string(), picture.name);
  return masks.extract(nearest).value().file;
}

// CVAT's labelmap.txt has lines of "NAME:R,G,B::", and Roboflow's _classes.csv lines of "VALUE, NAME".
MaskLegend ReadLegend(const fs::path& file, const Classes& classes, DataSet& set) {
  MaskLegend legend = {.has_colors = file.filename() == "labelmap.txt"};
  std::vector<std::string> names;
  std::vector<int> values;
  for (int number = 0; const std::string& line : LinesOf(file)) {
    if ((++number == 1 && !legend.has_colors) || line.empty() || line.starts_with('#')) continue;
    const size_t cut = line.find(legend.has_colors ? ':' : ',');
    const std::string before = line.substr(0, cut);
    const std::string after = cut == std::string::npos ? "" : line.substr(cut + 1);
    const std::vector<std::string> fields =
        FieldsOf(legend.has_colors ? after.substr(0, after.find(':')) : before);
    const auto is_byte = [](const std::string& field) { return ToNumber<uint8_t>(field).has_value(); };
    if (fields.size() != (legend.has_colors ? 3 : 1) || !std::ranges::all_of(fields, is_byte))
      ThrowInvalid("{}:{}: '{}' is not a class's name with its value: correct that line", file.string(),
                   number, line);
    int& value = values.emplace_back();
    for (const std::string& field : fields) value = (value << 8) | ToNumber<uint8_t>(field).value();
    names.emplace_back(Trimmed(legend.has_colors ? before : after, " \t\""));
  }
  // Every such list has a background, so that name alone says nothing of the others.
  std::vector<std::string> foreground = names;
  const bool is_named_otherwise = !classes.labels.empty() && Lowercase(classes.labels[0]) != "background" &&
                                  (classes.Find("background") || Classes{names}.Find(classes.labels[0]));
  const bool has_background =
      !names.empty() && Lowercase(names[0]) == "background" && classes.count != 1 && !is_named_otherwise;
  Classes own = classes;
  if (has_background) {
    foreground.erase(foreground.begin());
    if (!own.labels.empty()) own.labels.erase(own.labels.begin());
    own.count = std::max(own.count - 1, 0);
    legend.classes[values[0]] = 0;
  }
  std::vector<std::string> unknown;
  for (size_t i = has_background ? 1 : 0; const int index : own.Match(foreground, file, set.warnings)) {
    if (index == kUnknownClass) unknown.push_back(names[i]);
    legend.classes[values[i++]] = index == kUnknownClass || !has_background ? index : index + 1;
  }
  if (!unknown.empty())
    set.warnings.push_back(
        Format("the engine has no class named {}, so those pixels are left out", QuotedList(unknown)));
  set.layout += Format(", with the class names of {}", file.filename().string());
  return legend;
}

MaskLegend LegendOf(const fs::path& folder, const Classes& classes, DataSet& set) {
  constexpr size_t kMostLookedAt = 64;
  for (const fs::path& file : {folder / "labelmap.txt", set.items[0].mask.parent_path() / "_classes.csv"}) {
    if (fs::is_regular_file(file)) return ReadLegend(file, classes, set);
  }
  // Masks of 0, 1 and 255 alone mark the foreground with 1, and a band around it with 255. A few pixels of 1
  // may be no more than what resizing left of a foreground of 255.
  const size_t count = classes.count > 2 ? 0 : std::min(set.items.size(), kMostLookedAt);
  std::map<int, int64_t> pixels;
  for (size_t i = 0; i < count; ++i) {
    const Picture mask = ReadPicture(set.items[i * set.items.size() / count].mask);
    if (std::ranges::any_of(mask.pixels, [](uint8_t level) { return level > 1 && level < UINT8_MAX; }))
      return {};
    for (const int level : {1, UINT8_MAX}) pixels[level] += std::ranges::count(mask.pixels, level);
  }
  if (pixels[1] == 0) return {};
  if (4 * pixels[1] < pixels[UINT8_MAX]) {
    set.warnings.emplace_back(
        "the masks hold both 1 and 255, and both count as foreground, since 255 is far commoner");
    return {};
  }
  set.layout += ", in which pixels of 255 are ignored";
  return {.has_void = true};
}

}  // namespace

bool IsMaskFile(const fs::path& root, const fs::path& picture) {
  return picture.stem().native().ends_with(kMaskEnding) ||
         std::ranges::any_of(picture.lexically_relative(root).parent_path(), IsMaskFolder);
}

DataSet ReadMaskLabels(const fs::path& folder, const Classes& classes) {
  if (!fs::is_directory(folder)) return {};
  std::vector<fs::path> pictures = ListPictures(folder);
  std::erase_if(pictures, [](const fs::path& path) {
    // Pascal VOC's and CVAT's masks of single objects lie beside those of the classes.
    return (path.stem().native().ends_with("_overlay") && IsWrittenByAssay(path)) ||
           std::ranges::count(path, fs::path("SegmentationObject")) > 0;
  });
  std::set<Place> masks;
  for (const fs::path& path : pictures) {
    if (IsMaskFile(folder, path)) masks.insert(PlaceOf(folder, path));
  }
  if (masks.empty()) return {};
  std::erase_if(pictures, [&](const fs::path& path) { return IsMaskFile(folder, path); });
  const bool has_endings = masks.begin()->file.stem().native().ends_with(kMaskEnding);
  DataSet set = {has_endings ? "pictures with _mask files" : "pictures with masks of the same names"};
  const std::string split = KeepOneSplit(folder, pictures, set.warnings);
  if (!split.empty()) {
    set.layout += Format(", of the split '{}'", split);
    const auto is_of_another = [&](const fs::path& part) {
      return SplitNamed(part.native()) != DataSplit::kNone && SplitNamed(part.native()) != SplitNamed(split);
    };
    std::erase_if(masks, [&](const Place& mask) {
      return std::ranges::any_of(mask.file.lexically_relative(folder).parent_path(), is_of_another);
    });
  }
  for (const fs::path& picture : pictures)
    set.items.push_back({.picture = picture, .mask = TakeMask(PlaceOf(folder, picture), masks)});
  std::erase_if(masks, [](const Place& mask) { return IsWrittenByAssay(mask.file); });
  // One folder of masks may serve every split.
  if (!masks.empty() && split.empty())
    ThrowInvalid("'{}' is the mask of no picture: add the picture, or move the mask away",
                 masks.begin()->file.string());
  const auto legend = std::make_shared<const MaskLegend>(LegendOf(folder, classes, set));
  for (Labelled& item : set.items) item.legend = legend;
  return set;
}

}  // namespace assay
