// 8-bit pictures, and the files that hold them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace assay {

// Channel order is always stated, never guessed. A cv::Mat from imread is kBgr. Alpha is ignored.
enum class PixelFormat { kRgb, kBgr, kGray, kRgba, kBgra };

constexpr int ChannelCount(PixelFormat format) {
  if (format == PixelFormat::kGray) return 1;
  return format == PixelFormat::kRgb || format == PixelFormat::kBgr ? 3 : 4;
}

// Pixels that someone else owns.
struct PictureView {
  const uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  ptrdiff_t row_stride = 0;  // Bytes from one row to the next.
  PixelFormat format = PixelFormat::kRgb;
};

// Pixels in dense rows.
struct Picture {
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::kRgb;
  std::vector<uint8_t> pixels;

  operator PictureView() const {  // NOLINT(google-explicit-constructor): as string is to string_view.
    return {pixels.data(), width, height, ptrdiff_t{width} * ChannelCount(format), format};
  }
};

// Reads JPEG, PNG, WebP, BMP, TIFF, GIF, PPM or PGM, recognised by content, as upright RGB. Alpha and colour
// profiles are ignored, and an animation gives its first frame. A cut or damaged file is an error.
Picture ReadPicture(const std::filesystem::path& path);
Picture DecodePicture(std::span<const std::byte> file);

// Whether the file's name or its first bytes say that it is a picture. It may still be broken.
bool LooksLikePicture(const std::filesystem::path& path);

// The files in `folder` and below it that look like pictures, in natural order: 2.png before 10.png.
// Files and folders whose names start with a dot are left out.
std::vector<std::filesystem::path> ListPictures(const std::filesystem::path& folder);

// Writes PNG or JPEG, by the path's extension. The file appears whole or not at all.
void WritePicture(const std::filesystem::path& path, PictureView picture);

// Whether it is a picture, a mask, or an .mp4, .npy or .npz file, just as Assay wrote it, which a comment in
// the file says.
bool IsWrittenByAssay(const std::filesystem::path& path);

}  // namespace assay
