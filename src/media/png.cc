// PNG, through libpng.
#include <png.h>

#include <cstring>

#include "media/codecs.h"

namespace assay {
namespace {

// libpng's simplified reader cannot serve: it applies gamma, which training libraries do not.
class PngReader {
 public:
  explicit PngReader(std::string_view file)
      : unread_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Leave, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, Supply);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours is on the number of pixels.
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Picture Read() {
    Run([&] { png_read_info(png_, info_); });
    Picture picture = NewRgbPicture(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    Run([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_strip_alpha(png_);
      png_set_gray_to_rgb(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < picture.height; ++y) png_read_row(png_, PixelAt(picture, 0, y), nullptr);
      }
      png_read_end(png_, info_);  // Metadata may follow the pixels.
    });
    return Upright(std::move(picture), OrientationFrom(Exif(), Xmp()));
  }

  Tensor ReadLevels() {
    Run([&] { png_read_info(png_, info_); });
    if (png_get_bit_depth(png_, info_) != 16 || png_get_color_type(png_, info_) != PNG_COLOR_TYPE_GRAY)
      ThrowInvalid("it is not a grey PNG of 16 bits: save the values so, or as an .npy file");
    const int64_t width = png_get_image_width(png_, info_);
    const int64_t height = png_get_image_height(png_, info_);
    RequirePictureSize(width, height);
    Tensor levels(DataType::kUint16, {height, width});
    uint16_t* first = levels.values<uint16_t>().data();
    Run([&] {
      png_set_swap(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int64_t row = 0; row < passes * height; ++row)
        png_read_row(png_, reinterpret_cast<png_bytep>(first + (row % height * width)), nullptr);
    });
    return levels;
  }

 private:
  // Errors come back by longjmp, so `calls` must have no local that needs a destructor.
  template <typename Calls>
  void Run(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      if (cut_) RefuseCut("PNG");
      RefuseDamaged("PNG", problem_);
    }
    calls();
  }

  static void Leave(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->problem_ = message;
    png_longjmp(png, 1);
  }

  static void Supply(png_structp png, png_bytep out, size_t count) {
    PngReader& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
    reader.cut_ = count > reader.unread_.size();
    if (reader.cut_) png_longjmp(png, 1);
    std::memcpy(out, reader.unread_.data(), count);
    reader.unread_.remove_prefix(count);
  }

  std::string_view Exif() const {
    png_uint_32 size = 0;
    png_bytep bytes = nullptr;
    png_get_eXIf_1(png_, info_, &size, &bytes);
    return {reinterpret_cast<const char*>(bytes), size};
  }

  std::string_view Xmp() const {
    png_textp texts = nullptr;
    const int count = png_get_text(png_, info_, &texts, nullptr);
    for (const png_text& text : std::span(texts, count)) {
      if (std::string_view(text.key) == "XML:com.adobe.xmp" && text.text != nullptr) return text.text;
    }
    return {};
  }

  std::string_view unread_;
  std::string problem_;
  bool cut_ = false;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Picture DecodePng(std::string_view file) { return PngReader(file).Read(); }

Tensor DecodeWidePng(std::string_view file) { return PngReader(file).ReadLevels(); }

std::string EncodePng(PictureView picture, std::span<const Rgb> palette) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(picture.width),
                     .height = static_cast<png_uint_32>(picture.height),
                     .format = PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST,
                     .colormap_entries = static_cast<png_uint_32>(palette.size())};
  if (picture.format == PixelFormat::kGray)
    image.format = palette.empty() ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB_COLORMAP;

  // libpng takes a negative stride from the lowest address, which is the last row.
  const uint8_t* lowest =
      picture.data + (picture.row_stride < 0 ? (picture.height - 1) * picture.row_stride : 0);
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, lowest,
                                static_cast<png_int_32>(picture.row_stride), palette.data()) == 0) {
    ThrowUnsupported("cannot make a PNG of {} by {} pixels: {}", picture.width, picture.height,
                     &image.message[0]);
  }
  bytes.resize(size);
  // This part of libpng writes no text, so a chunk goes in after the header: length, type, text and CRC.
  constexpr size_t kHeaderEnd = 33;
  using std::string_literals::operator""s;
  bytes.insert(kHeaderEnd, "\0\0\0\x18tEXtComment\0"s.append(kOwnMark).append("\xCE\x40\x37\x3C"));
  return bytes;
}

}  // namespace assay
