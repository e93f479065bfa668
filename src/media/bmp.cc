// BMP: every version of the header, 1 to 32 bits a pixel, bit masks, and run lengths.
#include <algorithm>
#include <bit>
#include <cstdlib>

#include "media/codecs.h"

namespace assay {
namespace {

enum Compression : uint32_t { kPlain = 0, kRuns8 = 1, kRuns4 = 2, kMasks = 3, kMasksWithAlpha = 6 };

struct Header {
  int64_t width = 0;
  int64_t height = 0;
  bool top_down = false;
  uint32_t bits = 0;
  uint32_t compression = kPlain;
  std::array<uint32_t, 3> masks{};
  std::array<Rgb, 256> palette{};
  size_t pixels_at = 0;

  int64_t RowOf(int64_t stored_row) const { return top_down ? stored_row : height - 1 - stored_row; }
  bool HasRuns() const { return compression == kRuns8 || compression == kRuns4; }
};

uint32_t NumberAt(std::string_view file, size_t at, size_t bytes) {
  if (at + bytes > file.size()) RefuseCut("BMP");
  uint32_t number = 0;
  for (size_t i = 0; i < bytes; ++i) number |= uint32_t{static_cast<uint8_t>(file[at + i])} << (8 * i);
  return number;
}

void RequireKnownCoding(const Header& header) {
  const uint32_t bits = header.bits;
  const uint32_t compression = header.compression;
  const bool whole_bytes = bits == 16 || bits == 24 || bits == 32;
  if (compression == kPlain && (whole_bytes || bits == 1 || bits == 2 || bits == 4 || bits == 8)) return;
  if ((compression == kMasks || compression == kMasksWithAlpha) && whole_bytes) return;
  if ((compression == kRuns8 && bits == 8) || (compression == kRuns4 && bits == 4)) return;
  ThrowUnsupported("a BMP with {} bits a pixel and compression {} is not supported; save it as PNG", bits,
                   compression);
}

Header ReadHeader(std::string_view file) {
  constexpr size_t kInfoAt = 14;
  constexpr size_t kOldestInfoSize = 12;
  constexpr size_t kUsualInfoSize = 40;
  const auto number = [&](size_t at, size_t bytes) { return NumberAt(file, at, bytes); };
  const size_t info_size = number(kInfoAt, 4);
  const bool oldest = info_size == kOldestInfoSize;
  if (!oldest && info_size < kUsualInfoSize)
    RefuseDamaged("BMP", Format("its header claims {} bytes", info_size));

  const int64_t height = static_cast<int32_t>(oldest ? number(20, 2) : number(22, 4));
  Header header = {.width = static_cast<int32_t>(number(18, oldest ? 2 : 4)),
                   .height = std::abs(height),
                   .top_down = height < 0,
                   .bits = number(oldest ? 24 : 28, 2),
                   .compression = oldest ? kPlain : number(30, 4),
                   .masks = {0xFF0000, 0xFF00, 0xFF},
                   .pixels_at = number(10, 4)};
  RequirePictureSize(header.width, header.height);
  RequireKnownCoding(header);
  if (header.bits == 16) header.masks = {0x7C00, 0x3E0, 0x1F};
  if (header.compression >= kMasks) header.masks = {number(54, 4), number(58, 4), number(62, 4)};

  size_t at = kInfoAt + info_size;
  if (header.bits <= 8) {
    const uint32_t most = 1U << header.bits;
    const uint32_t declared = oldest ? 0 : number(46, 4);
    for (Rgb& color : std::span(header.palette).first(declared == 0 ? most : std::min(declared, most))) {
      for (size_t channel = 0; channel < 3; ++channel)
        color[channel] = static_cast<uint8_t>(number(at + 2 - channel, 1));
      at += oldest ? 3 : 4;
    }
  }
  // Some writers leave the palette out of the offset.
  if (header.pixels_at <= kInfoAt + info_size) header.pixels_at = at;
  return header;
}

// Indices narrower than a byte are packed from its high end.
uint32_t IndexAt(std::string_view file, size_t start, size_t position, uint32_t bits) {
  const size_t bit = position * bits;
  return NumberAt(file, start + bit / 8, 1) >> (8 - bits - bit % 8) & ((1U << bits) - 1);
}

uint8_t Unmask(uint32_t pixel, uint32_t mask) {
  if (mask == 0) return 0;
  const int shift = std::countr_zero(mask);
  const uint64_t value = (pixel & mask) >> shift;
  return static_cast<uint8_t>(mask >> shift == 255 ? value : value * 255 / (mask >> shift));
}

Picture ReadRows(std::string_view file, const Header& header) {
  const size_t row_bytes = (header.width * header.bits + 7) / 8;
  const size_t stride = (row_bytes + 3) / 4 * 4;
  if (header.pixels_at + stride * (header.height - 1) + row_bytes > file.size()) RefuseCut("BMP");

  Picture picture = NewRgbPicture(header.width, header.height);
  const size_t bytes = header.bits / 8;
  for (int64_t row = 0; row < header.height; ++row) {
    const size_t start = header.pixels_at + row * stride;
    uint8_t* out = PixelAt(picture, 0, header.RowOf(row));
    for (int64_t x = 0; x < header.width; ++x) {
      if (header.bits <= 8) {
        out = std::ranges::copy(header.palette[IndexAt(file, start, x, header.bits)], out).out;
        continue;
      }
      const uint32_t pixel = NumberAt(file, start + x * bytes, bytes);
      for (const uint32_t mask : header.masks) *out++ = Unmask(pixel, mask);
    }
  }
  return picture;
}

// Each command is a count and a value. A count of 0 makes the value an escape.
Picture ReadRuns(std::string_view file, const Header& header) {
  enum Escape : uint32_t { kEndOfRow, kEndOfPicture, kJump };
  Picture picture = NewRgbPicture(header.width, header.height);
  for (size_t at = 0; at < picture.pixels.size(); at += 3)
    std::ranges::copy(header.palette[0], &picture.pixels[at]);
  int64_t x = 0;
  int64_t row = 0;
  const auto put = [&](uint32_t index) {
    if (x < header.width) std::ranges::copy(header.palette[index], PixelAt(picture, x++, header.RowOf(row)));
  };
  const size_t per_byte = 8 / header.bits;
  for (size_t at = header.pixels_at; row < header.height; at += 2) {
    const uint32_t count = NumberAt(file, at, 1);
    const uint32_t value = NumberAt(file, at + 1, 1);
    if (count > 0) {
      for (size_t i = 0; i < count; ++i) put(IndexAt(file, at + 1, i % per_byte, header.bits));
    } else if (value == kEndOfRow) {
      x = 0;
      ++row;
    } else if (value == kEndOfPicture) {
      break;
    } else if (value == kJump) {
      at += 2;
      x += NumberAt(file, at, 1);
      row += NumberAt(file, at + 1, 1);
    } else {
      for (size_t i = 0; i < value; ++i) put(IndexAt(file, at + 2, i, header.bits));
      at += size_t{(value * header.bits + 15) / 16} * 2;
    }
  }
  return picture;
}

}  // namespace

Picture DecodeBmp(std::string_view file) {
  const Header header = ReadHeader(file);
  return header.HasRuns() ? ReadRuns(file, header) : ReadRows(file, header);
}

}  // namespace assay
