// Reading whole files, and writing them so that a failure loses nothing.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace assay {

// Throws "'PATH' does not exist", with the nearest name beside it.
[[noreturn]] void RefuseMissing(const std::filesystem::path& path);

// Throws, naming the path and the cause, if it is missing, a folder or unreadable.
std::string ReadFile(const std::filesystem::path& path);
// At most the first `count` bytes.
std::string ReadFileStart(const std::filesystem::path& path, size_t count);

// As UTF-8 without a byte-order mark, from UTF-8 or from UTF-16 with a mark. Line ends become "\n".
std::string ReadTextFile(const std::filesystem::path& path);

// Throws now what writing to `path` would throw later, so that no long work is done in vain.
void RequireWritable(const std::filesystem::path& path);

// Writes beside `path`, then renames: readers see the old file or the new one, never a part.
// Missing folders are created.
void WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes);

// The same for a file that another program writes: it has a hidden name until Commit, or is removed.
class PartialFile {
 public:
  explicit PartialFile(const std::filesystem::path& target);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  const std::filesystem::path& path() const { return path_; }
  void Commit() const;

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
};

}  // namespace assay
