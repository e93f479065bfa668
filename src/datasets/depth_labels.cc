// ReadDepthLabels: a NAME_depth file beside each picture, or a file of the same name below depth/.
#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/npz.h"
#include "base/text.h"
#include "datasets/layout.h"
#include "media/codecs.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr auto kDepthFolders = std::to_array<std::string_view>({"depth", "depths", "labels"});

// Returns the places where the picture's depth map could be, without an extension.
std::vector<fs::path> DepthPlacesOf(const fs::path& picture) {
  const fs::path stem = fs::absolute(picture).lexically_normal().replace_extension();
  std::vector<fs::path> places = {stem.native() + "_depth"};
  fs::path above = stem.parent_path();
  while (above.has_relative_path() && above.filename() != "images" && above.filename() != "rgb")
    above = above.parent_path();
  for (const std::string_view folder : kDepthFolders) {
    places.push_back(stem.parent_path() / folder / stem.filename());
    if (above.has_relative_path())
      places.push_back(above.parent_path() / folder / stem.lexically_relative(above));
  }
  return places;
}

// Returns an empty path if there is none.
fs::path FindDepthMap(const fs::path& picture) {
  std::vector<fs::path> found;
  for (const fs::path& place : DepthPlacesOf(picture)) {
    for (const char* extension : {".npy", ".png"}) {
      if (fs::is_regular_file(place.native() + extension)) found.emplace_back(place.native() + extension);
    }
  }
  if (!std::ranges::all_of(found, IsWrittenByAssay)) std::erase_if(found, IsWrittenByAssay);
  if (found.size() > 1)
    ThrowInvalid("'{}' and '{}' could both be the depth of '{}': move one away", found[0].string(),
                 found[1].string(), picture.string());
  return found.empty() ? fs::path() : found[0];
}

}  // namespace

bool IsDepthFile(const fs::path& root, const fs::path& picture) {
  const auto is_depth_folder = [](const fs::path& part) {
    return std::ranges::count(kDepthFolders, part.native()) > 0;
  };
  return ExtensionOf(picture) == ".png" &&
         (picture.stem().native().ends_with("_depth") ||
          std::ranges::any_of(picture.lexically_relative(root).parent_path(), is_depth_folder));
}

DataSet ReadDepthLabels(const fs::path& path) {
  const std::optional<DataYaml> yaml = FindDataYaml(path);
  if (!yaml && !fs::is_directory(path)) return {};
  DataSet set = {path.string()};
  std::vector<fs::path> pictures;
  if (yaml && (!yaml->splits.empty() || !fs::is_directory(path))) {
    pictures = yaml->Pictures(set);
  } else {
    pictures = ListPictures(path);
    std::erase_if(pictures, [&](const fs::path& picture) {
      return IsDepthFile(path, picture) ||
             (picture.stem().native().ends_with("_overlay") && IsWrittenByAssay(picture));
    });
    if (const std::string split = KeepOneSplit(path, pictures, set.warnings); !split.empty())
      set.layout = Format("the split '{}' of {}", split, path.string());
  }
  for (const fs::path& picture : pictures) {
    Labelled& item = set.items.emplace_back(picture);
    item.mask = FindDepthMap(picture);
    if (yaml && yaml->depth_scale) item.depth_scale = *yaml->depth_scale;
  }
  const auto lacks_map = [](const Labelled& item) { return item.mask.empty(); };
  if (std::ranges::all_of(set.items, lacks_map)) return {};
  if (const auto bare = std::ranges::find_if(set.items, lacks_map); bare != set.items.end())
    ThrowInvalid("'{}' has no depth map, as other pictures have: add one, or move the picture away",
                 bare->picture.string());
  set.layout = Format("the depth maps of {}", set.layout);
  if (std::ranges::any_of(set.items, [](const Labelled& item) { return item.mask.extension() == ".png"; }))
    set.layout +=
        Format(", with a PNG's values divided by {} (depth_scale, in a data.yaml)", set.items[0].depth_scale);
  return set;
}

Tensor ReadDepthMap(const Labelled& item) {
  if (item.mask.extension() == ".png") {
    const std::string file = ReadFile(item.mask);
    Tensor depth =
        WithContext(item.mask.string(), [&] { return DecodeWidePng(file); }).As(DataType::kFloat32);
    for (float& value : depth.values<float>()) value = static_cast<float>(value / item.depth_scale);
    return depth;
  }
  const Tensor depth = ReadNpy(item.mask);
  Shape shape = depth.shape();
  if (shape.size() == 3 && (shape.front() == 1 || shape.back() == 1))
    shape.erase(shape.back() == 1 ? shape.end() - 1 : shape.begin());
  if (shape.size() != 2)
    ThrowInvalid("'{}' is {}, but a depth map is [height, width]: save it so", item.mask.string(),
                 ToString(depth.shape()));
  return depth.Reshaped(shape).As(DataType::kFloat32);
}

}  // namespace assay
