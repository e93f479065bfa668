#include "media/font.h"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "media/pixels.h"

namespace assay {
namespace {

int Pixels(FT_Pos sixty_fourths) { return static_cast<int>(sixty_fourths / 64); }

std::u32string CodePoints(std::string_view text) {
  constexpr char32_t kReplacement = 0xFFFD;
  std::u32string codes;
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    const int length = std::countl_one(lead);
    char32_t code = lead & (0x7FU >> length);
    int read = 1;
    for (; read < length && at < text.size() && (text[at] & 0xC0) == 0x80; ++read)
      code = code << 6 | (text[at++] & 0x3F);
    codes += length == 1 || read < length ? kReplacement : std::max(code, U' ');
  }
  return codes;
}

void Stamp(const FT_Bitmap& glyph, int left, int top, Picture& line) {
  for (int y = std::max(top, 0); y < std::min(top + static_cast<int>(glyph.rows), line.height); ++y) {
    for (int x = std::max(left, 0); x < std::min(left + static_cast<int>(glyph.width), line.width); ++x) {
      uint8_t& ink = *PixelAt(line, x, y);
      ink = std::max(ink, glyph.buffer[(y - top) * glyph.pitch + x - left]);
    }
  }
}

}  // namespace

struct Font::State {
  std::unique_ptr<FT_LibraryRec_, decltype(&FT_Done_FreeType)> library = {nullptr, FT_Done_FreeType};
  FT_Face face = nullptr;  // The library owns it.
};

Font::Font(int pixel_size) : state_(std::make_unique<State>()) {
  FT_Library library = nullptr;
  Expect(FT_Init_FreeType(&library) == 0, "FreeType starts");
  state_->library.reset(library);
  Expect(FT_New_Memory_Face(library, FontFile().data(), std::ssize(FontFile()), 0, &state_->face) == 0 &&
             FT_Set_Pixel_Sizes(state_->face, 0, pixel_size) == 0,
         "the embedded font loads");
}

Font::~Font() = default;

int Font::line_height() const {
  return Pixels(state_->face->size->metrics.ascender - state_->face->size->metrics.descender);
}

Picture Font::Render(std::string_view text, int most_width) {
  Picture line = {most_width, line_height(), PixelFormat::kGray};
  line.pixels.resize(static_cast<size_t>(line.width) * line.height);
  const int baseline = Pixels(state_->face->size->metrics.ascender);
  int pen = 0;
  for (const char32_t code : CodePoints(text)) {
    if (pen >= most_width) break;
    if (FT_Load_Char(state_->face, code, FT_LOAD_RENDER | FT_LOAD_NO_BITMAP) != 0) continue;
    const FT_GlyphSlotRec& glyph = *state_->face->glyph;
    Stamp(glyph.bitmap, pen + glyph.bitmap_left, baseline - glyph.bitmap_top, line);
    pen += Pixels(glyph.advance.x);
  }

  Picture trimmed = {std::min(pen, most_width), line.height, PixelFormat::kGray};
  for (int y = 0; y < line.height; ++y) {
    trimmed.pixels.insert(trimmed.pixels.end(), PixelAt(line, 0, y), PixelAt(line, trimmed.width, y));
  }
  return trimmed;
}

}  // namespace assay
