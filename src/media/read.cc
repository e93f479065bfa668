// Recognising, finding and reading picture files.
#include <algorithm>
#include <array>
#include <set>

#include "assay/picture.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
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
    {4, "ftypheic", "HEIC", nullptr},
    {4, "ftypheix", "HEIC", nullptr},
    {4, "ftypmif1", "HEIF", nullptr},
    {4, "ftypavif", "AVIF", nullptr},
    {4, "jP  \r\n", "JPEG 2000", nullptr},
    {4, "JXL \r\n", "JPEG XL", nullptr},
    {0, "\xFF\x0A", "JPEG XL", nullptr},
});

constexpr size_t kEnoughToRecognize = 4096;

const PictureFormat* FormatOf(std::string_view file) {
  const auto matches = [&](const PictureFormat& format) {
    return file.size() > format.offset && file.substr(format.offset).starts_with(format.signature);
  };
  const auto* found = std::ranges::find_if(kFormats, matches);
  // Text can start with "BM" too.
  if (found == kFormats.end() || KindOfBytes(file.substr(0, kEnoughToRecognize)) == FileKind::kText)
    return nullptr;
  return found;
}

Picture Decode(std::string_view file, const fs::path& name) {
  const PictureFormat* format = FormatOf(file);
  if (format == nullptr) {
    RefuseFile(name, KindOfBytes(file.substr(0, kEnoughToRecognize)),
               "a JPEG, PNG, WebP, BMP, TIFF or GIF picture");
  }
  if (format->decode == nullptr) {
    ThrowUnsupported("'{}' is a picture in {}, which cannot be read: convert it to JPEG or PNG",
                     name.string(), format->name);
  }
  return WithContext(name.string(), [&] { return format->decode(file); });
}

// `ancestors` keeps a link to an enclosing folder from being followed for ever.
void AddPictures(const fs::path& folder, std::set<fs::path> ancestors, std::vector<fs::path>& pictures) {
  std::error_code problem;
  if (!ancestors.insert(fs::canonical(folder, problem)).second) return;
  std::vector<fs::path> entries;
  for (fs::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    if (!entry->path().filename().native().starts_with('.')) entries.push_back(entry->path());
  }
  if (problem)
    ThrowInvalid("cannot list '{}': {}; check its path and its permissions", folder.string(),
                 problem.message());

  std::ranges::sort(
      entries, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  for (const fs::path& entry : entries) {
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
  constexpr std::array kExtensions = {".jpg"sv, ".jpeg"sv, ".png"sv,  ".webp"sv,
                                      ".bmp"sv, ".tif"sv,  ".tiff"sv, ".gif"sv};
  if (std::ranges::count(kExtensions, ExtensionOf(path)) > 0) return true;
  // Looking into a pipe would use its bytes up.
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  try {
    return FormatOf(ReadFileStart(path, kEnoughToRecognize)) != nullptr;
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
