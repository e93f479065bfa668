// ResultFileWriter.
#include <cerrno>
#include <fstream>
#include <iterator>

#include "assay/result_files.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"

namespace assay {
namespace {

std::filesystem::path ChecksumListFor(const std::filesystem::path& path) {
  return path.parent_path() / ".assay-written";
}

std::string NamedChecksum(const std::filesystem::path& path, std::string_view text) {
  return HashOf(path.filename().string() + '/' + std::string(text));
}

}  // namespace

bool ResultFileWriter::IsListed(const std::filesystem::path& path, std::string_view text) {
  const auto [entry, is_new] = checksums_.try_emplace(ChecksumListFor(path));
  if (is_new) {
    std::ifstream list(entry->first);
    entry->second.insert(std::istream_iterator<std::string>(list), {});
  }
  return entry->second.contains(NamedChecksum(path, text));
}

void ResultFileWriter::Check(const std::filesystem::path& path) {
  RequireWritable(path);
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return;
  if (std::filesystem::is_regular_file(path, ignored) && IsListed(path, ReadFile(path))) return;
  ThrowInvalid("'{}' is not as Assay wrote it, and may hold labels: remove it, or save the results elsewhere",
               path.string());
}

void ResultFileWriter::Write(const std::filesystem::path& path, std::string_view text) {
  Check(path);
  const bool is_listed = std::filesystem::exists(path) && IsListed(path, text);
  WriteFileAtomically(path, text);
  if (is_listed) return;
  // Appended in one write, so that processes which share a folder lose none of each other's lines.
  const std::filesystem::path list = ChecksumListFor(path);
  const std::string checksum = NamedChecksum(path, text);
  if (!(std::ofstream(list, std::ios::app) << checksum + '\n' << std::flush)) RefuseWriting(list, errno);
  if (const auto known = checksums_.find(list); known != checksums_.end()) known->second.insert(checksum);
}

}  // namespace assay
