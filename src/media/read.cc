// Recognising, finding and reading picture files.
#include <algorithm>
#include <array>
#include <set>

#include "assay/picture.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/text.h"
#include "media/codecs.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
using std::string_view_literals::operator""sv;

struct PictureFormat {
  size_t offset;
  std::string_view signature;
  std::string_view name;
  Picture (*decode)(std::string_view file);  // Null for a format that we can only name.
};

constexpr auto kFormats = std::to_array<PictureFormat>({
    {0, "\xFF\xD8\xFF", "JPEG", DecodeJpeg},
    {0, "\x89PNG", "PNG", DecodePng},
    {8, "WEBP", "WebP", DecodeWebp},
    {0, "GIF8", "GIF", DecodeGif},
    {0, "II*\0"sv, "TIFF", DecodeTiff},
    {0, "MM\0*"sv, "TIFF", DecodeTiff},
    {0, "II+\0"sv, "TIFF", DecodeTiff},
    {0, "MM\0+"sv, "TIFF", DecodeTiff},
    {0, "BM", "BMP", DecodeBmp},
    {0, "P2", "PGM", DecodePnm},
    {0, "P3", "PPM", DecodePnm},
    {0, "P5", "PGM", DecodePnm},
    {0, "P6", "PPM", DecodePnm},
    {4, "ftypheic", "HEIC", nullptr},
    {4, "ftypheix", "HEIC", nullptr},
    {4, "ftypmif1", "HEIF", nullptr},
    {4, "ftypavif", "AVIF", nullptr},
    {4, "jP  \r\n", "JPEG 2000", nullptr},
    {4, "JXL \r\n", "JPEG XL", nullptr},
    {0, "\xFF\x0A", "JPEG XL", nullptr},
});

constexpr std::array kExtensions = {".jpg"sv,  ".jpeg"sv, ".png"sv, ".webp"sv, ".bmp"sv, ".tif"sv,
                                    ".tiff"sv, ".gif"sv,  ".ppm"sv, ".pgm"sv,  ".pnm"sv};

constexpr size_t kEnoughToRecognize = 4096;

const PictureFormat* FormatOf(std::string_view file, const fs::path& name) {
  const auto matches = [&](const PictureFormat& format) {
    return file.size() > format.offset && file.substr(format.offset).starts_with(format.signature);
  };
  const auto* found = std::ranges::find_if(kFormats, matches);
  if (found == kFormats.end()) return nullptr;
  // Text can start with "BM" or "P6" too, and a PPM file can be all text.
  const bool is_named_pnm =
      found->decode == DecodePnm && std::ranges::count(kExtensions, ExtensionOf(name)) > 0;
  return is_named_pnm || KindOfBytes(file.substr(0, kEnoughToRecognize)) != FileKind::kText ? found : nullptr;
}

Picture Decode(std::string_view file, const fs::path& name) {
  const PictureFormat* format = FormatOf(file, name);
  if (format == nullptr) {
    RefuseFile(name, KindOfBytes(file.substr(0, kEnoughToRecognize)),
               "a JPEG, PNG, WebP, BMP, TIFF, GIF or PPM picture");
  }
  if (format->decode == nullptr) {
    ThrowUnsupported("'{}' is a picture in {}, which cannot be read: convert it to JPEG or PNG",
                     name.string(), format->name);
  }
  return WithContext(name.string(), [&] { return format->decode(file); });
}

// Returns text that sorts as the name's numbers do, whatever zeros they start with: each run of digits
// follows its length. A name that is one decimal number, as a time is, keeps the digits after its point as
// they are.
std::string NaturalKey(const fs::path& path) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string name = path.filename();
  const std::string stem = path.stem();
  const bool is_decimal = Trimmed(stem, kDigits) == "." && !stem.starts_with('.');
  std::string key;
  for (size_t at = 0; at < name.size();) {
    const size_t end = std::min(name.find_first_not_of(kDigits, at), name.size());
    if (end == at || (is_decimal && at > 0)) {
      key += name[at++];
      continue;
    }
    at = std::min(name.find_first_not_of('0', at), end);
    key += {'0', static_cast<char>(end - at)};
    key += name.substr(at, end - at);
    at = end;
  }
  return key;
}

// `ancestors` keeps a link to an enclosing folder from being followed for ever.
void AddPictures(const fs::path& folder, std::set<fs::path> ancestors, std::vector<fs::path>& pictures) {
  std::error_code problem;
  if (!ancestors.insert(fs::canonical(folder, problem)).second) return;
  std::set<std::pair<std::string, fs::path>> entries;
  for (fs::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    if (!entry->path().filename().native().starts_with('.'))
      entries.emplace(NaturalKey(entry->path()), entry->path());
  }
  if (problem)
    ThrowInvalid("cannot list '{}': {}; check its path and its permissions", folder.string(),
                 problem.message());

  for (const auto& [key, entry] : entries) {
    if (fs::is_directory(entry, problem)) {
      AddPictures(entry, ancestors, pictures);
    } else if (!fs::is_other(entry, problem) && LooksLikePicture(entry)) {
      pictures.push_back(entry);
    }
  }
}

}  // namespace

Picture ReadPicture(const fs::path& path) { return Decode(ReadFile(path), path); }

Picture DecodePicture(std::span<const std::byte> file) {
  return Decode({reinterpret_cast<const char*>(file.data()), file.size()}, "<bytes>");
}

bool LooksLikePicture(const fs::path& path) {
  if (std::ranges::count(kExtensions, ExtensionOf(path)) > 0) return true;
  // Looking into a pipe would use its bytes up.
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  try {
    return FormatOf(ReadFileStart(path, kEnoughToRecognize), path) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

std::vector<fs::path> ListPictures(const fs::path& folder) {
  std::vector<fs::path> pictures;
  AddPictures(folder, {}, pictures);
  return pictures;
}

}  // namespace assay
