// Turning a picture upright. An orientation is EXIF's number, from 1 (upright already) to 8.
#pragma once

#include <string_view>

#include "assay/picture.h"

namespace assay {

inline constexpr std::string_view kExifHeader = {"Exif\0\0", 6};

// Returns the orientation from an EXIF block, with or without its header, or else from XMP. Either may be
// empty. Damaged metadata is ignored, since the pixels are still good.
int OrientationFrom(std::string_view exif, std::string_view xmp);

// Takes RGB. A number that is no orientation changes nothing.
Picture Upright(Picture stored, int orientation);

}  // namespace assay
