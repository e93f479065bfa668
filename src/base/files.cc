#include "base/files.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <limits>
#include <memory>
#include <random>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string Cause(int code) { return std::generic_category().message(code); }

[[noreturn]] void RefuseReading(const fs::path& path, int code) {
  ThrowInvalid("cannot read '{}': {}; check its path and its permissions", path.string(), Cause(code));
}

std::string ToUtf8(std::string bytes, const char* encoding) {
  std::string text(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  const bool converted = iconv(converter, &from, &unread, &to, &room) != static_cast<size_t>(-1);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (!converted || text.find('\0') != std::string::npos) {
    const size_t end = std::min(text.find('\0'), text.size());
    ThrowInvalid("line {} is not {} text; save the file as UTF-8",
                 1 + std::ranges::count(text.substr(0, end), '\n'), encoding);
  }
  return text;
}

// Where the file cannot have the earlier one's group, its own group gets no rights. A disk that has no
// permissions refuses all of this, which does no harm.
void CopyPermissions(const fs::path& earlier, int descriptor) {
  struct stat status = {};
  if (stat(earlier.c_str(), &status) != 0) return;
  const bool has_group =
      fchown(descriptor, status.st_uid, status.st_gid) == 0 || fchown(descriptor, -1, status.st_gid) == 0;
  fchmod(descriptor, status.st_mode & (has_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
}

}  // namespace

std::string ExtensionOf(const fs::path& path) { return Lowercase(path.extension().string()); }

void RefuseWriting(const fs::path& path, int code) {
  const bool is_full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  ThrowUnavailable("cannot write '{}': {}; {}", path.string(), Cause(code),
                   is_full ? "free some space, or write to another disk" : "choose another name or folder");
}

void RefuseMissing(const fs::path& path) {
  constexpr size_t kMostCompared = 2000;
  std::error_code ignored;
  std::vector<std::string> neighbours;
  size_t count = 0;
  for (const auto& entry :
       fs::directory_iterator(path.has_parent_path() ? path.parent_path() : ".", ignored)) {
    if (++count > kMostCompared) break;
    const fs::path name = entry.path().filename();
    if (name == path.filename()) continue;
    if (name.stem() == path.filename())
      ThrowInvalid("'{}' does not exist (did you mean '{}'?): check its path", path.string(), name.string());
    // A shared extension alone would make any two short names look alike.
    if (!Suggestion(path.stem().string(), std::vector{name.stem().string()}).empty())
      neighbours.push_back(name);
  }
  ThrowInvalid("'{}' does not exist{}: check its path", path.string(),
               Suggestion(path.filename().string(), neighbours));
}

std::string ReadFile(const fs::path& path) {
  // Such as /dev/zero, which has no end.
  std::error_code ignored;
  if (fs::is_character_file(path, ignored) || fs::is_block_file(path, ignored))
    ThrowInvalid("'{}' is a device: name a file instead", path.string());
  return ReadFileStart(path, std::numeric_limits<size_t>::max());
}

std::string ReadFileStart(const fs::path& path, size_t count) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    ThrowInvalid("'{}' is a folder, not a file: name a file, and check the order of the arguments",
                 path.string());
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file && errno == ENOENT) RefuseMissing(path);
  if (!file) RefuseReading(path, errno);

  // A pipe has no size, so the size is only the first guess.
  constexpr size_t kPipeChunk = size_t{1} << 16;
  size_t chunk = fs::is_regular_file(path, ignored) ? fs::file_size(path, ignored) + 1 : kPipeChunk;
  std::string bytes;
  while (bytes.size() < count && std::feof(file.get()) == 0) {
    const size_t start = bytes.size();
    bytes.resize(start + std::min(chunk, count - start));
    bytes.resize(start + std::fread(bytes.data() + start, 1, bytes.size() - start, file.get()));
    if (std::ferror(file.get()) != 0) RefuseReading(path, errno);
    chunk = kPipeChunk;
  }
  return bytes;
}

std::string ReadTextFile(const fs::path& path) {
  const std::string bytes = ReadFile(path);
  const bool wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  const std::string decoded =
      WithContext(path.string(), [&] { return ToUtf8(bytes, wide ? "UTF-16" : "UTF-8"); });

  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  std::string text;
  for (size_t i = decoded.starts_with(kMark) ? kMark.size() : 0; i < decoded.size(); ++i) {
    if (decoded[i] != '\r') {
      text += decoded[i];
    } else if (decoded[i + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

void RequireWritable(const fs::path& path) {
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) {
    ThrowInvalid("cannot write '{}': it is a folder; give a file's name", path.string());
  }
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    ThrowInvalid("cannot write '{}': it is not an ordinary file; give a file's name", path.string());
  }
  fs::path folder = fs::absolute(path).parent_path();
  while (!fs::exists(folder, ignored)) folder = folder.parent_path();
  if (!fs::is_directory(folder, ignored)) {
    ThrowInvalid("cannot write '{}': '{}' is not a folder; choose another path", path.string(),
                 folder.string());
  }
  if (access(folder.c_str(), W_OK) != 0) RefuseWriting(path, errno);
}

void WriteFileAtomically(const fs::path& path, std::string_view bytes) {
  const PartialFile partial(path);
  const File file(std::fopen(partial.path().c_str(), "wbe"));
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0)
    RefuseWriting(path, errno);
  partial.Commit();
}

PartialFile::PartialFile(const fs::path& target) {
  RequireWritable(target);
  // Renaming over a link would replace the link, and leave the file that it names stale.
  std::error_code ignored;
  target_ = fs::exists(target, ignored) ? fs::canonical(target) : fs::absolute(target);
  fs::create_directories(target_.parent_path(), ignored);
  // Containers that share a folder may well have the same process ids.
  std::random_device random;
  path_ = target_.parent_path() / Format(".assay-{:08x}{:08x}.partial", random(), random());
  const mode_t mode = fs::exists(target_, ignored) ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  const int descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0) RefuseWriting(target, errno);
  close(descriptor);
}

PartialFile::~PartialFile() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

void PartialFile::Commit() const {
  const File file(std::fopen(path_.c_str(), "rbe"));
  if (file) CopyPermissions(target_, fileno(file.get()));
  if (!file || fsync(fileno(file.get())) != 0 || std::rename(path_.c_str(), target_.c_str()) != 0)
    RefuseWriting(target_, errno);
}

}  // namespace assay
