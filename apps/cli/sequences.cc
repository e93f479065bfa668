#include "cli/sequences.h"

#include <map>
#include <ranges>
#include <utility>

namespace assay::cli {

std::vector<Job> SplitIntoSequences(std::vector<Job> jobs, int stride) {
  std::map<std::pair<int, std::filesystem::path>, SequencePlace> next;
  std::vector<Job> kept;
  for (Job& job : jobs) {
    const SequencePlace first = {.sequence = next.size()};
    SequencePlace& place =
        next.try_emplace({job.group, job.input.lexically_normal().parent_path()}, first).first->second;
    job.place = place;
    if (place.index++ % stride == 0) kept.push_back(std::move(job));
  }
  std::vector<bool> has_end(next.size());
  for (Job& job : std::views::reverse(kept)) {
    job.place.is_last = !has_end[job.place.sequence];
    has_end[job.place.sequence] = true;
  }
  return kept;
}

std::vector<std::filesystem::path> SequenceNames(std::span<const Job> jobs) {
  std::vector<std::filesystem::path> names;
  for (const Job& job : jobs) {
    if (job.place.index > 0) continue;
    std::filesystem::path folder = std::filesystem::absolute(job.input).lexically_normal().parent_path();
    if (folder.filename() == "img1") folder = folder.parent_path();
    names.push_back(folder.has_filename() ? folder.filename() : "tracks");
  }
  return names;
}

SequenceTracker::SequenceTracker(const Tracking& tracking, size_t sequence) : tracker_(tracking.options) {
  if (!tracking.files.empty()) writer_.emplace(tracking.files.at(sequence));
}

void SequenceTracker::Track(int64_t frame, Result& result) {
  tracker_.Update(result);
  tracker_.DropWeak(result);
  if (writer_) writer_->Write(frame, result);
}

void SequenceTracker::Finish() {
  if (writer_) writer_->Finish();
}

}  // namespace assay::cli
