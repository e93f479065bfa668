// GIF, through giflib. Reading stops after the first frame.
#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "media/codecs.h"

namespace assay {
namespace {

int Supply(GifFileType* gif, GifByteType* out, int wanted) {
  auto& unread = *static_cast<std::string_view*>(gif->UserData);
  const size_t count = unread.copy(reinterpret_cast<char*>(out), wanted);
  unread.remove_prefix(count);
  return static_cast<int>(count);
}

// The order in which the file holds the frame's rows.
std::vector<int> RowOrder(const GifImageDesc& frame) {
  std::vector<int> rows;
  const auto add = [&](int first, int step) {
    for (int y = first; y < frame.Height; y += step) rows.push_back(y);
  };
  add(0, frame.Interlace ? 8 : 1);
  if (frame.Interlace) {
    for (const int step : {8, 4, 2}) add(step / 2, step);
  }
  return rows;
}

// Without a table of colours, an index is a grey level.
std::array<Rgb, 256> PaletteOf(const ColorMapObject* table) {
  std::array<Rgb, 256> palette{};
  for (int index = 0; index < (table != nullptr ? table->ColorCount : 256); ++index) {
    const auto gray = static_cast<uint8_t>(index);
    const GifColorType color = table != nullptr ? table->Colors[index] : GifColorType{gray, gray, gray};
    palette.at(index) = {color.Red, color.Green, color.Blue};
  }
  return palette;
}

class GifReader {
 public:
  explicit GifReader(std::string_view file) : unread_(file) {
    int problem = 0;
    gif_.reset(DGifOpen(&unread_, Supply, &problem));
    if (!gif_) Refuse(problem);
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;

  Picture Read() {
    const int backdrop = SkipToFrame();
    Check(DGifGetImageDesc(gif_.get()));
    const GifImageDesc& frame = gif_->Image;
    RequirePictureSize(frame.Width, frame.Height);
    Picture picture = NewRgbPicture(std::max(gif_->SWidth, frame.Left + frame.Width),
                                    std::max(gif_->SHeight, frame.Top + frame.Height));
    const std::array<Rgb, 256> palette =
        PaletteOf(frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap);
    for (size_t at = 0; at < picture.pixels.size(); at += 3)
      std::ranges::copy(palette[backdrop], &picture.pixels[at]);

    std::vector<GifPixelType> indices(frame.Width);
    for (const int y : RowOrder(frame)) {
      Check(DGifGetLine(gif_.get(), indices.data(), frame.Width));
      uint8_t* out = PixelAt(picture, frame.Left, frame.Top + y);
      for (const GifPixelType index : indices) out = std::ranges::copy(palette[index], out).out;
    }
    return picture;
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  [[noreturn]] void Refuse(int problem) const {
    if (unread_.empty()) RefuseCut("GIF");
    const char* cause = GifErrorString(problem);
    RefuseDamaged("GIF", cause != nullptr ? cause : "its pixels cannot be decoded");
  }

  void Check(int status) const {
    if (status != GIF_OK) Refuse(gif_->Error);
  }

  // Returns the index for what the frame leaves uncovered: the transparent one, or else the first.
  int SkipToFrame() {
    GraphicsControlBlock control = {.TransparentColor = NO_TRANSPARENT_COLOR};
    while (true) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      Check(DGifGetRecordType(gif_.get(), &record));
      if (record == IMAGE_DESC_RECORD_TYPE) return std::max(control.TransparentColor, 0);
      if (record != EXTENSION_RECORD_TYPE) RefuseDamaged("GIF", "it has no frame");
      int code = 0;
      GifByteType* block = nullptr;
      Check(DGifGetExtension(gif_.get(), &code, &block));
      if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr)
        DGifExtensionToGCB(block[0], block + 1, &control);
      while (block != nullptr) Check(DGifGetExtensionNext(gif_.get(), &block));
    }
  }

  std::string_view unread_;
  std::unique_ptr<GifFileType, Close> gif_;
};

}  // namespace

Picture DecodeGif(std::string_view file) { return GifReader(file).Read(); }

}  // namespace assay
