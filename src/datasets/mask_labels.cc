// Masks as labels: a NAME_mask file for each picture.
#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "datasets/data_set.h"

namespace assay {
namespace {

// The decoders give colours, so indices are found again in the file's own table: PNG's or GIF's.
std::string_view PaletteOf(std::string_view file) {
  const auto byte = [&](size_t i) { return static_cast<size_t>(static_cast<unsigned char>(file[i])); };
  if (file.starts_with("GIF8") && file.size() > 13 && (byte(10) & 0x80U) != 0)
    return file.substr(13, size_t{6} << (byte(10) & 7U));
  const size_t chunk = file.starts_with("\x89PNG") && file.size() > 25 && byte(25) == 3
                           ? file.find("PLTE", 33)
                           : std::string_view::npos;
  return chunk == std::string_view::npos ? ""
                                         : file.substr(chunk + 4, (byte(chunk - 2) << 8U) | byte(chunk - 1));
}

}  // namespace

bool IsMaskFile(const std::filesystem::path& path) { return path.stem().string().ends_with("_mask"); }

DataSet ReadMaskLabels(const std::filesystem::path& folder) {
  if (!std::filesystem::is_directory(folder)) return {};
  std::vector<std::filesystem::path> pictures = ListPictures(folder);
  std::erase_if(pictures, [](const std::filesystem::path& path) {
    return path.stem().string().ends_with("_overlay") && IsWrittenByAssay(path);
  });
  std::multimap<std::string, std::filesystem::path> masks;
  for (const std::filesystem::path& path : pictures) {
    if (IsMaskFile(path)) masks.emplace(path.stem(), path);
  }
  if (masks.empty()) return {};
  std::erase_if(pictures, IsMaskFile);
  DataSet set = {"pictures with _mask files"};
  for (const std::filesystem::path& picture : pictures) {
    const auto [first, end] = masks.equal_range(picture.stem().string() + "_mask");
    if (first == end)
      ThrowInvalid("'{}' has no file named {}_mask: add one, or move the picture away", picture.string(),
                   picture.stem().string());
    // Of several, the one that shares most of its path.
    const auto nearest = std::ranges::max_element(first, end, {}, [&](const auto& mask) {
      return std::distance(picture.begin(), std::ranges::mismatch(picture, mask.second).in1);
    });
    set.items.push_back({.picture = picture, .mask = masks.extract(nearest).mapped()});
  }
  std::erase_if(masks, [](const auto& mask) { return IsWrittenByAssay(mask.second); });
  if (!masks.empty())
    ThrowInvalid("'{}' is the mask of no picture: add the picture, or move the mask away",
                 masks.begin()->second.string());
  return set;
}

Mask ReadMask(const std::filesystem::path& path, int class_count) {
  constexpr int kIgnored = 255;
  const Picture picture = ReadPicture(path);
  const std::string file = ReadFile(path);
  if (file.starts_with("\x89PNG") && file[24] == 16)
    ThrowInvalid("'{}' has 16 bits a pixel: save the mask with 8", path.string());
  const bool is_lossy = file.starts_with("\xFF\xD8") && std::ranges::max(picture.pixels) > kIgnored / 2;
  const std::string_view palette = PaletteOf(file);
  std::map<std::string_view, int> indices;
  for (size_t i = 0; i + 3 <= palette.size(); i += 3) indices.try_emplace(palette.substr(i, 3), i / 3);

  Mask mask = {picture.width, picture.height, class_count};
  std::string_view last;
  int index = 0;
  for (size_t i = 0; i < picture.pixels.size(); i += 3) {
    const std::string_view color(reinterpret_cast<const char*>(&picture.pixels[i]), 3);
    if (color != last) {
      last = color;
      const bool is_grey = color[0] == color[1] && color[1] == color[2];
      // Savers renumber a grey palette, so a grey that is a class, or black or white among two, is itself.
      const bool is_itself =
          is_grey && (picture.pixels[i] < class_count || (class_count == 2 && picture.pixels[i] == kIgnored));
      index = !is_itself && indices.contains(color) ? indices[color] : is_grey ? picture.pixels[i] : -1;
      if (class_count == 2) index = index == 0 || (is_lossy && picture.pixels[i] <= kIgnored / 2) ? 0 : 1;
      if (index < 0)
        ThrowInvalid(
            "'{}' holds colours, but a mask must hold classes, as grey levels or a palette's indices",
            path.string());
      if (index >= class_count && index != kIgnored)
        ThrowInvalid(
            "'{}' holds the class {}, but the engine's are from 0 to {}: save the mask with class indices, "
            "and 255 for pixels to ignore",
            path.string(), index, class_count - 1);
    }
    mask.classes.push_back(static_cast<uint8_t>(index));
  }
  return mask;
}

}  // namespace assay
