// TIFF, through libtiff's RGBA interface. Only the first page is read.
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "media/codecs.h"

namespace assay {
namespace {

// The file as libtiff sees it, and what went wrong with it.
struct Source {
  std::string_view bytes;
  uint64_t position = 0;
  bool read_past_end = false;
  std::array<char, 256> problem{};

  static Source& Of(void* handle) { return *static_cast<Source*>(handle); }

  static tmsize_t Read(thandle_t handle, void* out, tmsize_t wanted) {
    Source& source = Of(handle);
    const size_t start = std::min<uint64_t>(source.position, source.bytes.size());
    const auto count = static_cast<tmsize_t>(source.bytes.copy(static_cast<char*>(out), wanted, start));
    source.position += count;
    source.read_past_end |= count < wanted;
    return count;
  }

  static toff_t Seek(thandle_t handle, toff_t offset, int origin) {
    Source& source = Of(handle);
    if (origin != SEEK_SET) offset += origin == SEEK_CUR ? source.position : source.bytes.size();
    return source.position = offset;
  }

  static int Record(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* pattern,
                    va_list arguments) {
    std::array<char, 256>& problem = Of(handle).problem;
    if (problem[0] == '\0') std::vsnprintf(problem.data(), problem.size(), pattern, arguments);
    return 1;
  }

  [[noreturn]] void Refuse() const {
    if (read_past_end) RefuseCut("TIFF");
    RefuseDamaged("TIFF", problem[0] != '\0' ? problem.data() : "its pixels cannot be decoded");
  }
};

std::unique_ptr<TIFF, void (*)(TIFF*)> Open(Source& source) {
  constexpr tmsize_t kWidestPixel = 8;
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostPixels * kWidestPixel);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), Source::Record, &source);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  const auto write = [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return Source::Of(handle).bytes.size(); };
  TIFF* tiff = TIFFClientOpenExt("picture", "rm", &source, Source::Read, write, Source::Seek, close, size,
                                 nullptr, nullptr, options.get());
  if (tiff == nullptr) source.Refuse();
  return {tiff, TIFFClose};
}

void PutInks(TIFFRGBAImage* image, uint32_t* out, uint32_t /*x*/, uint32_t /*y*/, uint32_t width,
             uint32_t height, int32_t source_gap, int32_t out_gap, unsigned char* inks) {
  for (uint32_t y = 0; y < height; ++y, out += out_gap, inks += source_gap * image->samplesperpixel) {
    for (uint32_t x = 0; x < width; ++x, inks += image->samplesperpixel) {
      *out++ = LightThrough(inks[0], inks[3]) | LightThrough(inks[1], inks[3]) << 8 |
               LightThrough(inks[2], inks[3]) << 16;
    }
  }
}

// Left alone, libtiff flips rows, multiplies colours by alpha, and rounds 16-bit samples and inks in
// ways of its own.
void KeepValuesAsStored(TIFFRGBAImage& image) {
  constexpr int kTableSize = 1 << 16;
  image.req_orientation = image.orientation;
  for (int i = 0; image.UaToAa != nullptr && i < kTableSize; ++i) image.UaToAa[i] = static_cast<uint8_t>(i);
  for (int i = 0; image.Bitdepth16To8 != nullptr && i < kTableSize; ++i)
    image.Bitdepth16To8[i] = static_cast<uint8_t>(i >> 8);
  if (image.photometric == PHOTOMETRIC_SEPARATED && image.isContig != 0 && image.bitspersample == 8)
    image.put.contig = PutInks;
}

bool IsPremultiplied(TIFF* tiff) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  return TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 && count > 0 &&
         kinds[0] == EXTRASAMPLE_ASSOCALPHA;
}

}  // namespace

Picture DecodeTiff(std::string_view file) {
  Source source = {.bytes = file};
  const auto tiff = Open(source);
  TIFFRGBAImage image = {};
  std::array<char, 1024> refusal{};
  if (TIFFRGBAImageBegin(&image, tiff.get(), /*stoponerr=*/1, refusal.data()) == 0) {
    if (source.read_past_end) RefuseCut("TIFF");
    ThrowUnsupported("this kind of TIFF is not supported ({}); save it with 8 or 16 bits a sample",
                     refusal.data());
  }
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> owner(&image, TIFFRGBAImageEnd);
  KeepValuesAsStored(image);

  // Memory is only touched as pixels are decoded, so a file that has none costs little.
  RequirePictureSize(image.width, image.height);
  const size_t count = size_t{image.width} * image.height;
  const std::unique_ptr<void, void (*)(void*)> zeros(std::calloc(count, sizeof(uint32_t)), std::free);
  if (!zeros) throw std::bad_alloc();
  const std::span packed(static_cast<uint32_t*>(zeros.get()), count);
  source.problem = {};
  if (TIFFRGBAImageGet(&image, packed.data(), image.width, image.height) == 0) source.Refuse();

  const bool premultiplied = IsPremultiplied(tiff.get());
  Picture picture = NewRgbPicture(image.width, image.height);
  uint8_t* out = picture.pixels.data();
  for (const uint32_t pixel : packed) {
    const uint32_t alpha = TIFFGetA(pixel);
    for (const uint32_t value : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) {
      *out++ =
          static_cast<uint8_t>(premultiplied && alpha != 0 ? std::min(value * 255 / alpha, 255U) : value);
    }
  }
  return Upright(std::move(picture), image.orientation);
}

}  // namespace assay
