// Reading whole files, and writing them so that a failure loses nothing.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace assay {

// A comment in each picture, video and .npz file that we write, by which we know it again.
inline constexpr std::string_view kOwnMark = "Written by Assay";

// Returns the extension in lower case, with its dot. Cameras write it in capitals.
std::string ExtensionOf(const std::filesystem::path& path);

// Throws "'PATH' does not exist", and suggests the most similar name in the same folder.
[[noreturn]] void RefuseMissing(const std::filesystem::path& path);

// `code` is an errno value.
[[noreturn]] void RefuseWriting(const std::filesystem::path& path, int code);

// Throws, naming the path and the cause, if it is missing, a folder or unreadable.
std::string ReadFile(const std::filesystem::path& path);
// Returns at most the first `count` bytes.
std::string ReadFileStart(const std::filesystem::path& path, size_t count);

// Reads UTF-8, or UTF-16 with a byte-order mark. Returns UTF-8 with no mark and with "\n" line ends.
std::string ReadTextFile(const std::filesystem::path& path);

// Throws the error that writing to `path` would throw, so that a caller can fail before long work.
void RequireWritable(const std::filesystem::path& path);

// Writes beside `path`, then renames: readers see the old file or the new one, never a part.
// Missing folders are created, and a file that is replaced passes its permissions on.
void WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes);

// For atomic writes by another program, to path(). The file is removed unless Commit renames it.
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
