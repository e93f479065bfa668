// WritePicture and WriteMask, and knowing their files again.

#include "assay/picture.h"
#include "assay/result.h"
#include "base/error.h"
#include "base/files.h"
#include "media/canvas.h"
#include "media/codecs.h"

namespace assay {

void WritePicture(const std::filesystem::path& path, PictureView picture) {
  const std::string extension = ExtensionOf(path);
  if (extension != ".png" && extension != ".jpg" && extension != ".jpeg") {
    ThrowInvalid("cannot write '{}': a picture's name must end in .png, .jpg or .jpeg", path.string());
  }
  ValidateView(picture);
  Picture rgb;
  if (picture.format != PixelFormat::kRgb && picture.format != PixelFormat::kGray) {
    rgb = ToRgb(picture);
    picture = rgb;
  }
  WriteFileAtomically(path, extension == ".png" ? EncodePng(picture) : EncodeJpeg(picture));
}

bool IsWrittenByAssay(const std::filesystem::path& path) {
  constexpr size_t kMarkEnd = 65;
  std::error_code ignored;
  try {
    return std::filesystem::is_regular_file(path, ignored) &&
           ReadFileStart(path, kMarkEnd).find(kOwnMark) != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

void WriteMask(const std::filesystem::path& path, const Mask& mask) {
  if (ExtensionOf(path) != ".png") {
    ThrowInvalid("cannot write '{}': a mask's name must end in .png, which keeps its values exact",
                 path.string());
  }
  WriteFileAtomically(path, EncodeMask(mask));
}

std::string EncodeMask(const Mask& mask) {
  ValidateMask(mask);
  Picture levels = {mask.width, mask.height, PixelFormat::kGray, mask.classes};
  std::vector<Rgb> palette;
  if (mask.class_count <= 2) {
    for (uint8_t& level : levels.pixels) level = level != 0 ? 255 : 0;
  } else {
    // With a shorter palette, libpng would pack several pixels into a byte.
    palette.resize(256);
    for (int index = 1; index < std::ssize(palette); ++index) palette[index] = ColorOfClass(index);
  }
  return EncodePng(levels, palette);
}

}  // namespace assay
