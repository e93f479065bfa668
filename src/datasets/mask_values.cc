// ReadMask: from a mask's pixels to classes.
#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "datasets/data_set.h"

namespace assay {
namespace {

constexpr int kIgnored = 255;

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

class MaskDecoder {
 public:
  MaskDecoder(const Labelled& item, const Picture& picture, int class_count)
      : name_(item.mask),
        file_(ReadFile(item.mask)),
        legend_(item.legend ? *item.legend : MaskLegend()),
        class_count_(class_count) {
    if (file_.starts_with("\x89PNG") && file_[24] == 16)
      ThrowInvalid("'{}' has 16 bits a pixel: save the mask with 8", name_);
    is_lossy_ = file_.starts_with("\xFF\xD8") && std::ranges::max(picture.pixels) > kIgnored / 2;
    const std::string_view palette = PaletteOf(file_);
    for (size_t i = 0; i + 3 <= palette.size(); i += 3) indices_.try_emplace(palette.substr(i, 3), i / 3);
  }

  int ClassOf(std::string_view color) const {
    const auto level = [&](int channel) { return int{static_cast<unsigned char>(color[channel])}; };
    if (legend_.has_colors) return LookUp((level(0) << 16) | (level(1) << 8) | level(2));
    const bool is_grey = color[0] == color[1] && color[1] == color[2];
    // Savers renumber a grey palette, so a grey that is a class, or black or white among two, is itself.
    const bool is_itself =
        is_grey && (level(0) < class_count_ || (class_count_ == 2 && level(0) == kIgnored));
    const int value = !is_itself && indices_.contains(color) ? indices_.at(color) : is_grey ? level(0) : -1;
    if (!legend_.classes.empty()) return LookUp(value);
    if (class_count_ == 2 && value == kIgnored && (legend_.has_void || !is_grey)) return kIgnored;
    if (class_count_ == 2) return value == 0 || (is_lossy_ && level(0) <= kIgnored / 2) ? 0 : 1;
    if (value < 0)
      ThrowInvalid("'{}' holds colours, but a mask must hold classes, as grey levels or a palette's indices",
                   name_);
    if (value >= class_count_ && value != kIgnored)
      ThrowInvalid(
          "'{}' holds the class {}, but the engine's are from 0 to {}: save the mask with class indices, and "
          "255 for pixels to ignore",
          name_, value, class_count_ - 1);
    return value;
  }

 private:
  int LookUp(int value) const {
    if (!legend_.has_colors && value == kIgnored && !legend_.classes.contains(value)) return kIgnored;
    const auto found = legend_.classes.find(value);
    if (found == legend_.classes.end() || found->second >= class_count_)
      ThrowInvalid(
          "'{}' holds the {}, which is none of the classes that its data set lists: add it to that list",
          name_, legend_.has_colors ? Format("colour #{:06x}", value) : Format("value {}", value));
    return found->second == kUnknownClass ? kIgnored : found->second;
  }

  std::string name_;
  std::string file_;
  MaskLegend legend_;
  int class_count_;
  bool is_lossy_ = false;
  std::map<std::string_view, int> indices_;  // Of the colours in the file's palette.
};

}  // namespace

Mask ReadMask(const Labelled& item, int class_count) {
  const Picture picture = ReadPicture(item.mask);
  const MaskDecoder decoder(item, picture, class_count);
  Mask mask = {picture.width, picture.height, class_count};
  std::string_view last;
  int index = 0;
  for (size_t i = 0; i < picture.pixels.size(); i += 3) {
    const std::string_view color(reinterpret_cast<const char*>(&picture.pixels[i]), 3);
    if (color != last) index = decoder.ClassOf(last = color);
    mask.classes.push_back(static_cast<uint8_t>(index));
  }
  return mask;
}

}  // namespace assay
