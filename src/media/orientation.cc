#include "media/codecs.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "media/pixels.h"

namespace assay {
namespace {

std::optional<int> FromExif(std::string_view exif) {
  if (exif.empty()) return std::nullopt;
  std::string block(exif.starts_with(kExifHeader) ? "" : kExifHeader);
  block += exif;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());

  // The second directory describes the thumbnail, which may lie another way.
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->data == nullptr) return std::nullopt;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) return exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4) return exif_get_slong(entry->data, order);
  return std::nullopt;
}

// XMP may hold it as an attribute or as an element.
int FromXmp(std::string_view xmp) {
  for (const std::string_view lead : {"tiff:Orientation=\"", "tiff:Orientation='", "<tiff:Orientation>"}) {
    const size_t at = xmp.find(lead);
    if (at != std::string_view::npos && at + lead.size() < xmp.size()) return xmp[at + lead.size()] - '0';
  }
  return 1;
}

}  // namespace

int OrientationFrom(std::string_view exif, std::string_view xmp) {
  const std::optional<int> orientation = FromExif(exif);
  return orientation ? *orientation : FromXmp(xmp);
}

Picture Upright(Picture stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const uint8_t* corner =
      PixelAt(stored, from_right ? stored.width - 1 : 0, from_bottom ? stored.height - 1 : 0);
  ptrdiff_t step_x = from_right ? -3 : 3;
  ptrdiff_t step_y = ptrdiff_t{stored.width} * (from_bottom ? -3 : 3);
  int width = stored.width;
  int height = stored.height;
  if (orientation >= 5) {
    std::swap(step_x, step_y);
    std::swap(width, height);
  }

  // A quarter turn reads down columns. A band of them at a time keeps their rows in the cache.
  constexpr int kBand = 64;
  const int band = orientation >= 5 ? kBand : width;
  Picture upright = NewRgbPicture(width, height);
  for (int left = 0; left < width; left += band) {
    const int count = std::min(band, width - left);
    for (int y = 0; y < height; ++y) {
      const uint8_t* from = corner + y * step_y + left * step_x;
      uint8_t* to = PixelAt(upright, left, y);
      for (int x = 0; x < count; ++x) std::copy_n(from + x * step_x, 3, to + x * 3);
    }
  }
  return upright;
}

}  // namespace assay
