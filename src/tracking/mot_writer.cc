// MOTChallenge's format has no comments, so a file cannot say who wrote it. Instead each score has three more
// decimals than it needs, and they are a checksum of the row and of the row before.
#include "assay/tracker.h"

#include <cerrno>
#include <fstream>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"

namespace assay {
namespace {

constexpr std::string_view kNoWorldPlace = ",-1,-1,-1";
constexpr size_t kCheckDigits = 3;
constexpr size_t kLongestRow = 512;

// `start` is a row up to the end of its score's true decimals.
std::string Completed(const std::string& start, const std::string& row_before) {
  const auto hash = std::stoul(HashOf(row_before + start).substr(0, 8), nullptr, 16);
  return Format("{}{:03}{}", start, hash % 1000, kNoWorldPlace);
}

// An empty file passes: that is what a video without tracks leaves, and nothing is lost with it.
bool HasOnlyOurRows(const std::filesystem::path& path) {
  constexpr size_t kEnding = kCheckDigits + kNoWorldPlace.size();
  std::ifstream file(path, std::ios::binary);
  std::array<char, kLongestRow> buffer{};
  std::string before;
  while (file.getline(buffer.data(), buffer.size())) {
    const std::string row = buffer.data();
    if (row.size() <= kEnding || row != Completed(row.substr(0, row.size() - kEnding), before)) return false;
    before = row;
  }
  return file.eof();
}

}  // namespace

struct MotWriter::State {
  explicit State(const std::filesystem::path& target)
      : path(target), partial(target), file(partial.path(), std::ios::binary) {}

  std::filesystem::path path;
  PartialFile partial;
  std::ofstream file;
  std::string last_row;
};

void MotWriter::Check(const std::filesystem::path& path) {
  RequireWritable(path);
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !HasOnlyOurRows(path)) {
    ThrowInvalid(
        "'{}' is not as Assay wrote it, and may hold labels: remove it, or write the tracks elsewhere",
        path.string());
  }
}

MotWriter::MotWriter(const std::filesystem::path& path) {
  Check(path);
  state_ = std::make_unique<State>(path);
}

MotWriter::~MotWriter() = default;

void MotWriter::Write(int64_t frame, const Result& result) {
  if (!state_->file.is_open())
    ThrowInvalid("'{}' is finished, and takes no more frames", state_->path.string());
  for (const Box& box : result.boxes) {
    if (box.track.value_or(kNoTrack) == kNoTrack) continue;
    const auto [left, top, right, bottom] = box.xyxy;
    state_->last_row = Completed(Format("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.6f}", frame + 1, *box.track,
                                        left, top, right - left, bottom - top, box.score),
                                 state_->last_row);
    state_->file << state_->last_row << '\n';
  }
  if (!state_->file) RefuseWriting(state_->path, errno);
}

void MotWriter::Finish() {
  if (!state_->file.is_open()) return;
  state_->file.close();
  if (!state_->file) RefuseWriting(state_->path, errno);
  Check(state_->path);
  state_->partial.Commit();
}

}  // namespace assay
