// JPEG, through libjpeg-turbo.
#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

// These need <cstdio> before them, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "base/limits.h"
#include "media/codecs.h"

namespace assay {
namespace {

// Turns libjpeg's errors, which must leave it by longjmp, into exceptions.
class ErrorTrap : public jpeg_error_mgr {
 public:
  ErrorTrap() : jpeg_error_mgr() {
    jpeg_std_error(this);
    error_exit = Leave;
    emit_message = LeaveIfPixelsAreLost;
  }

  // `calls` must have no local that needs a destructor.
  template <typename Calls>
  void Run(const Calls& calls) {
    if (setjmp(return_point_) != 0) Throw();
    calls();
  }

 private:
  static void Leave(j_common_ptr codec) {
    auto& trap = *static_cast<ErrorTrap*>(codec->err);
    trap.format_message(codec, trap.message_.data());
    std::longjmp(trap.return_point_, 1);
  }

  // libjpeg only warns of these, and makes up the missing pixels. Its other warnings are of harmless
  // oddities that cameras write.
  static void LeaveIfPixelsAreLost(j_common_ptr codec, int /*level*/) {
    const int code = codec->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      Leave(codec);
    }
  }

  [[noreturn]] void Throw() const {
    if (msg_code == JWRN_JPEG_EOF) RefuseCut("JPEG");
    if (msg_code == JERR_BAD_PRECISION || msg_code == JERR_SOF_UNSUPPORTED ||
        msg_code == JERR_IMAGE_TOO_BIG || msg_code == JERR_CONVERSION_NOTIMPL) {
      ThrowUnsupported("this kind of JPEG is not supported: {}; save it as an ordinary JPEG, or as PNG",
                       message_.data());
    }
    RefuseDamaged("JPEG", message_.data());
  }

  std::jmp_buf return_point_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

std::string_view SegmentStarting(const jpeg_decompress_struct& codec, std::string_view header) {
  for (jpeg_saved_marker_ptr marker = codec.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view segment(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (segment.starts_with(header)) return segment;
  }
  return {};
}

// `rest` starts with the first scan's data.
void RequireFewEnoughScans(std::span<const uint8_t> rest) {
  constexpr uint8_t kFirstWithLength = 0xC0;
  constexpr uint8_t kStartOfScan = 0xDA;
  int scans = 1;
  for (size_t at = 0; at + 3 < rest.size(); ++at) {
    const uint8_t marker = rest[at + 1];
    if (rest[at] != 0xFF || marker < kFirstWithLength || marker == 0xFF) continue;
    if (marker == JPEG_EOI) return;
    if (marker >= JPEG_RST0 && marker < JPEG_EOI) continue;
    if (marker == kStartOfScan && ++scans > kMostJpegScans)
      ThrowUnsupported("the JPEG has over {} scans, which is the limit: save it again", kMostJpegScans);
    at += 1 + (rest[at + 2] << 8) + rest[at + 3];
  }
}

// Adobe's programs store inks inverted, and every other writer has followed them.
void InksToRgb(std::span<const uint8_t> inks, uint8_t* rgb) {
  for (size_t at = 0; at < inks.size(); at += 4) {
    for (int channel = 0; channel < 3; ++channel)
      *rgb++ = LightThrough(255 - inks[at + channel], 255 - inks[at + 3]);
  }
}

}  // namespace

Picture DecodeJpeg(std::string_view file) {
  ErrorTrap trap;
  jpeg_decompress_struct codec = {.err = &trap};
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(&codec,
                                                                                  jpeg_destroy_decompress);
  trap.Run([&] {
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&codec, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&codec, TRUE);
  });
  if (jpeg_has_multiple_scans(&codec) != 0)
    RequireFewEnoughScans({codec.src->next_input_byte, codec.src->bytes_in_buffer});
  const int orientation = OrientationFrom(SegmentStarting(codec, kExifHeader),
                                          SegmentStarting(codec, "http://ns.adobe.com/xap/1.0/"));

  Picture picture = NewRgbPicture(codec.image_width, codec.image_height);
  const bool inked = codec.num_components == 4;
  std::vector<uint8_t> inks(inked ? codec.image_width * 4 : 0);
  codec.out_color_space = inked ? JCS_CMYK : JCS_RGB;
  trap.Run([&] {
    jpeg_start_decompress(&codec);
    for (int y = 0; y < picture.height; ++y) {
      JSAMPROW row = inked ? inks.data() : PixelAt(picture, 0, y);
      jpeg_read_scanlines(&codec, &row, 1);
      InksToRgb(inks, PixelAt(picture, 0, y));
    }
  });
  return Upright(std::move(picture), orientation);
}

std::string EncodeJpeg(PictureView picture) {
  constexpr int kQuality = 92;
  if (std::max(picture.width, picture.height) > JPEG_MAX_DIMENSION) {
    ThrowUnsupported("a JPEG holds at most {} pixels a side, not {} by {}; write a PNG", JPEG_MAX_DIMENSION,
                     picture.width, picture.height);
  }
  ErrorTrap trap;
  jpeg_compress_struct codec = {.err = &trap};
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> owner(&codec, jpeg_destroy_compress);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  trap.Run([&] {
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &bytes, &size);
    codec.image_width = picture.width;
    codec.image_height = picture.height;
    codec.input_components = ChannelCount(picture.format);
    codec.in_color_space = picture.format == PixelFormat::kGray ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, kQuality, TRUE);
    // Colour at full resolution, or thin outlines and labels would bleed.
    codec.comp_info[0].h_samp_factor = 1;
    codec.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&codec, TRUE);
    jpeg_write_marker(&codec, JPEG_COM, reinterpret_cast<const JOCTET*>(kOwnMark.data()), kOwnMark.size());
    for (int y = 0; y < picture.height; ++y) {
      auto* row = const_cast<JSAMPROW>(picture.data + y * picture.row_stride);
      jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
  });
  const std::unique_ptr<void, void (*)(void*)> buffer(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace assay
