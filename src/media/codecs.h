// The file formats. Each decoder gives upright RGB, with the values that Pillow gives, and checks the
// size before it allocates. An orientation is EXIF's number, from 1 (upright already) to 8.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "assay/picture.h"
#include "assay/tensor.h"
#include "base/error.h"
#include "base/files.h"
#include "media/pixels.h"

namespace assay {

Picture DecodeBmp(std::string_view file);
Picture DecodeGif(std::string_view file);
Picture DecodeJpeg(std::string_view file);
Picture DecodePng(std::string_view file);
Picture DecodePnm(std::string_view file);
Picture DecodeTiff(std::string_view file);
Picture DecodeWebp(std::string_view file);

// Returns uint16 [height, width], as the file stores it. Throws unless the PNG is grey, of 16 bits.
Tensor DecodeWidePng(std::string_view file);

// Both take RGB or grey. With a palette, grey values are indices into it.
std::string EncodeJpeg(PictureView picture);
std::string EncodePng(PictureView picture, std::span<const Rgb> palette = {});

[[noreturn]] inline void RefuseCut(std::string_view format) {
  ThrowInvalid("the {} file is cut short; copy or download it again", format);
}

[[noreturn]] inline void RefuseDamaged(std::string_view format, std::string_view cause) {
  ThrowInvalid("the {} file is damaged: {}; copy or save it again", format, cause);
}

// Converts one CMYK channel to RGB, given that channel's ink and the black ink, each from 0 to 255.
constexpr uint8_t LightThrough(int ink, int black) {
  return static_cast<uint8_t>(((255 - ink) * (255 - black) + 127) / 255);
}

inline constexpr std::string_view kExifHeader = {"Exif\0\0", 6};

// Returns the orientation from an EXIF block, with or without its header, or else from XMP. Either may be
// empty. Damaged metadata is ignored, since the pixels are still good.
int OrientationFrom(std::string_view exif, std::string_view xmp);

// Takes RGB. A number that is no orientation changes nothing.
Picture Upright(Picture stored, int orientation);

}  // namespace assay
