#include "tasks/segment/mask_overlap.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"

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

MaskOverlap::MaskOverlap(const Mask& truth, const Mask& found) {
  std::array<int64_t, 256> shared{};
  std::array<int64_t, 256> sizes{};
  for (size_t i = 0; i < truth.classes.size(); ++i) {
    if (truth.classes[i] >= found.class_count || (truth.classes[i] | found.classes[i]) == 0) continue;
    ++sizes[truth.classes[i]];
    ++sizes[found.classes[i]];
    if (truth.classes[i] == found.classes[i]) ++shared[truth.classes[i]];
  }
  for (int index = 1; index < found.class_count; ++index) {
    if (sizes[index] > 0)
      dice_[index] = 2 * static_cast<double>(shared[index]) / static_cast<double>(sizes[index]);
  }
}

double MaskOverlap::Dice() const {
  double mean = dice_.empty() ? 1 : 0;
  for (const auto& [index, dice] : dice_) mean += dice / static_cast<double>(dice_.size());
  return mean;
}

double MaskOverlap::Iou() const {
  double mean = dice_.empty() ? 1 : 0;
  for (const auto& [index, dice] : dice_) mean += dice / (2 - dice) / static_cast<double>(dice_.size());
  return mean;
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
