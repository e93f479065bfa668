// ZIP archives: the container of engine files and of .npz files.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace assay {

struct ZipMember {
  std::string name;
  std::string_view bytes;
};

// Stores the members uncompressed and in order, with a fixed date, so that the same members always
// make the same file. Uses ZIP64 where a size needs it. The file appears whole or not at all.
void WriteZip(const std::filesystem::path& path, std::span<const ZipMember> members,
              std::string_view comment = {});

// A member that is too large for memory. `piece` is called with 0, 1, 2... until it has given `size` bytes.
struct StreamedZipMember {
  std::string name;
  uint64_t size = 0;
  std::function<std::string(int64_t)> piece;
};

// As WriteZip, but with one piece in memory at a time. What `piece` throws comes out of this call.
void WriteStreamedZip(const std::filesystem::path& path, std::span<const StreamedZipMember> members);

// Reads stored and compressed members. A cut or damaged archive is a kInvalid error that names the
// path. One reader serves one thread at a time.
class ZipReader {
 public:
  explicit ZipReader(const std::filesystem::path& path);
  // The bytes must outlive the reader. Messages call them `name`.
  ZipReader(std::string_view bytes, const std::string& name);

  // In the archive's order.
  std::vector<std::string> names() const;
  bool Contains(const std::string& name) const;
  // Throws if the members together declare more than MostUnpackedBytes.
  void RequireModestSize() const;
  // Checks the member's CRC. Memory follows the bytes really there, whatever size is declared.
  std::string Read(const std::string& name) const;

 private:
  std::filesystem::path path_;
  size_t file_size_ = 0;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

}  // namespace assay
