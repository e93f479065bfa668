#include "base/zip.h"

#include <zip.h>

#include <algorithm>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/limits.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;
using OpenMember = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;

// 1 January 1980, the earliest date that the format can hold.
constexpr zip_uint16_t kFixedDate = (1U << 5U) | 1U;

#ifdef ZIP_ER_TRUNCATED_ZIP
constexpr int kZipCutShort = ZIP_ER_TRUNCATED_ZIP;
#else
constexpr int kZipCutShort = ZIP_ER_NOZIP;  // Older releases do not tell the two apart.
#endif

std::string ZipCause(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  return cause;
}

// Takes the source over, which may be null.
bool Add(zip_t* archive, const std::string& name, zip_source_t* source) {
  if (source == nullptr) return false;
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) {
    zip_source_free(source);
    return false;
  }
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kFixedDate, 0) == 0;
}

// A libzip source that pulls a member's pieces.
struct PieceReader {
  const StreamedZipMember* member = nullptr;
  uint64_t left = 0;
  int64_t next = 0;
  std::string piece;
  size_t used = 0;
  std::exception_ptr failure;  // An exception must not pass through libzip.

  zip_int64_t Read(char* target, size_t room) {
    if (left == 0) return 0;
    try {
      if (used == piece.size()) {
        piece = member->piece(next++);
        used = 0;
        Expect(!piece.empty() && piece.size() <= left, "a member's pieces to add up to its size");
      }
    } catch (...) {
      failure = std::current_exception();
      return -1;
    }
    const size_t count = piece.copy(target, room, used);
    used += count;
    left -= count;
    return static_cast<zip_int64_t>(count);
  }

  static zip_int64_t Call(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& reader = *static_cast<PieceReader*>(self);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_OPEN:
        reader = {.member = reader.member, .left = reader.member->size};
        return 0;
      case ZIP_SOURCE_READ:
        return reader.Read(static_cast<char*>(data), size);
      case ZIP_SOURCE_STAT: {
        auto* status = static_cast<zip_stat_t*>(data);
        status->size = reader.member->size;
        status->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR: {
        const zip_error_t error = {.zip_err = ZIP_ER_READ};
        return zip_error_to_data(&error, data, size);
      }
      default:
        return 0;
    }
  }
};

// `source_of` returns the libzip source for a member's index.
template <typename Member>
void WriteArchive(const fs::path& path, std::span<const Member> members,
                  const std::function<zip_source_t*(zip_t*, size_t)>& source_of,
                  std::string_view comment = {}) {
  // libzip writes no file for an archive without members, which is its end record alone.
  if (members.empty()) {
    WriteFileAtomically(path, std::string("PK\5\6").append(18, '\0'));
    return;
  }
  const PartialFile partial(path);
  int code = ZIP_ER_OK;
  Archive archive(zip_open(partial.path().c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code), zip_discard);
  if (!archive) ThrowUnavailable("cannot write '{}': {}", path.string(), ZipCause(code));
  for (size_t i = 0; i < members.size(); ++i) {
    if (!Add(archive.get(), members[i].name, source_of(archive.get(), i)))
      ThrowInvalid("cannot write '{}': member '{}': {}", path.string(), members[i].name,
                   zip_strerror(archive.get()));
  }
  if (!comment.empty()) zip_set_archive_comment(archive.get(), comment.data(), comment.size());
  zip_t* const closing = archive.release();  // zip_close frees it, unless it fails.
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    if (const int cause = zip_error_code_system(zip_get_error(closing)); cause != 0)
      RefuseWriting(path, cause);
    ThrowUnavailable("cannot write '{}': {}", path.string(), zip_strerror(closing));
  }
  partial.Commit();
}

}  // namespace

void WriteStreamedZip(const fs::path& path, std::span<const StreamedZipMember> members) {
  std::vector<PieceReader> readers(members.size());
  try {
    WriteArchive(path, members, [&](zip_t* archive, size_t i) {
      readers[i].member = &members[i];
      return zip_source_function(archive, PieceReader::Call, &readers[i]);
    });
  } catch (const Error&) {
    const auto failed =
        std::ranges::find_if(readers, [](const PieceReader& one) { return bool(one.failure); });
    std::rethrow_exception(failed == readers.end() ? std::current_exception() : failed->failure);
  }
}

void WriteZip(const fs::path& path, std::span<const ZipMember> members, std::string_view comment) {
  WriteArchive(
      path, members,
      [&](zip_t* archive, size_t i) {
        return zip_source_buffer(archive, members[i].bytes.data(), members[i].bytes.size(), 0);
      },
      comment);
}

ZipReader::ZipReader(const fs::path& path) : path_(path), archive_(nullptr, zip_discard) {
  const std::string start = ReadFileStart(path, 4096);
  if (!start.starts_with("PK")) RefuseFile(path, KindOfBytes(start), "a ZIP archive");

  int code = ZIP_ER_OK;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (code == ZIP_ER_NOZIP || code == kZipCutShort) {
    ThrowInvalid("'{}' is cut short or damaged: the list of members at its end is missing; copy it again",
                 path.string());
  }
  if (!archive_) ThrowInvalid("'{}' is damaged: {}; copy it again", path.string(), ZipCause(code));
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  file_size_ = error ? 0 : size;
}

ZipReader::ZipReader(std::string_view bytes, const std::string& name)
    : path_(name), file_size_(bytes.size()), archive_(nullptr, zip_discard) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  archive_.reset(source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, nullptr));
  if (archive_) return;  // It now owns the source.
  zip_source_free(source);
  ThrowInvalid("'{}' is cut short or damaged: copy it again", name);
}

std::vector<std::string> ZipReader::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    const char* name = zip_get_name(archive_.get(), i, 0);
    if (name == nullptr)
      ThrowInvalid("'{}' is damaged: {}; copy it again", path_.string(), zip_strerror(archive_.get()));
    names.emplace_back(name);
  }
  return names;
}

bool ZipReader::Contains(const std::string& name) const {
  return zip_name_locate(archive_.get(), name.c_str(), 0) >= 0;
}

void ZipReader::RequireModestSize() const {
  uint64_t left = MostUnpackedBytes(file_size_);
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    zip_stat_t declared;
    if (zip_stat_index(archive_.get(), i, 0, &declared) != 0) continue;
    if (declared.size > left) {
      ThrowUnsupported(
          "'{}' would unpack to over {} MB, which is the limit for its size: save it uncompressed",
          path_.string(), MostUnpackedBytes(file_size_) >> 20);
    }
    left -= declared.size;
  }
}

std::string ZipReader::Read(const std::string& name) const {
  const auto refuse = [&](std::string_view cause) {
    ThrowInvalid("'{}' is damaged: member '{}' {}; copy it again", path_.string(), name, cause);
  };
  zip_stat_t declared;
  if (zip_stat(archive_.get(), name.c_str(), 0, &declared) != 0) refuse("is missing");
  const OpenMember member(zip_fopen_index(archive_.get(), declared.index, 0), zip_fclose);
  if (!member) refuse(Format("cannot be opened ({})", zip_strerror(archive_.get())));

  // A stored member fits at once. The spare byte makes room for the read that finds the end, which
  // is when libzip compares the CRC.
  std::string bytes(std::min<size_t>(declared.size, file_size_) + 1, '\0');
  size_t size = 0;
  while (size <= declared.size) {
    if (size == bytes.size()) bytes.resize(std::min<size_t>(2 * size, declared.size) + 1);
    const zip_int64_t count = zip_fread(member.get(), bytes.data() + size, bytes.size() - size);
    if (count == 0) break;
    if (count < 0 && zip_error_code_zip(zip_file_get_error(member.get())) == ZIP_ER_CRC) {
      refuse("does not match its checksum");
    }
    if (count < 0) refuse(Format("cannot be read ({})", zip_file_strerror(member.get())));
    size += count;
  }
  if (size != declared.size) refuse(Format("does not hold the {} bytes that it declares", declared.size));
  bytes.resize(size);
  return bytes;
}

}  // namespace assay
