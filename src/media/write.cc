// WritePicture and WriteMask, and knowing their files again.
#include <fstream>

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
  constexpr std::streamoff kEndOfPicturesMark = 65;
  constexpr std::streamoff kEndOfOthersMark = 256;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  // An editor that keeps a picture's comment moves it. NumPy's files and MP4 have theirs at the end.
  const bool is_at_end =
      ExtensionOf(path) == ".npz" || ExtensionOf(path) == ".npy" || ExtensionOf(path) == ".mp4";
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  file.seekg(is_at_end ? std::max<std::streamoff>(0, file.tellg() - kEndOfOthersMark) : 0);
  std::string part(is_at_end ? kEndOfOthersMark : kEndOfPicturesMark, '\0');
  file.read(part.data(), std::ssize(part));
  return part.find(kOwnMark) != std::string::npos;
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
