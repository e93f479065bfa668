// The pictures of one folder, or one video, as frames in order: which to run, and following objects through
// them.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "assay/tracker.h"
#include "cli/run.h"

namespace assay::cli {

// Returns every `stride`th picture of each sequence, with its Job::place. Pictures are of one sequence if
// they lie in the same folder and have the same Job::group.
std::vector<Job> SplitIntoSequences(std::vector<Job> jobs, int stride);

// Returns what each sequence's file of tracks is named after: its folder, or for MOTChallenge's NAME/img1,
// NAME.
std::vector<std::filesystem::path> SequenceNames(std::span<const Job> jobs);

class SequenceTracker {
 public:
  SequenceTracker(const Tracking& tracking, size_t sequence);

  // Call it in the frames' order.
  void Track(int64_t frame, Result& result);
  // For a frame that could not be read. Objects move on meanwhile.
  void Skip() { tracker_.Update({}, {}); }
  void Finish();

 private:
  Tracker tracker_;
  std::optional<MotWriter> writer_;
};

}  // namespace assay::cli
