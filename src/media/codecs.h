// The file formats. Each decoder gives upright RGB, with the values that Pillow gives, and checks the
// size before it allocates.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "assay/picture.h"
#include "base/error.h"
#include "media/pixels.h"

namespace assay {

Picture DecodeBmp(std::string_view file);
Picture DecodeGif(std::string_view file);
Picture DecodeJpeg(std::string_view file);
Picture DecodePng(std::string_view file);
Picture DecodeTiff(std::string_view file);
Picture DecodeWebp(std::string_view file);

// A comment near the start of each file that we encode.
inline constexpr std::string_view kOwnMark = "Written by Assay";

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

}  // namespace assay
