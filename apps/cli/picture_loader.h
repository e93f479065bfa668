// Reading and decoding pictures on other threads while the engine runs.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "assay/picture.h"
#include "cli/run_job.h"

namespace assay::cli {

struct LoadedPicture {
  const Job* job = nullptr;
  Picture picture;
  Outcome outcome;  // With the time that loading took, or why it failed.
};

// Stays one batch ahead of its caller. A batch is cut short when its pictures are very large, so memory
// is bounded whatever the count and the profile.
class PictureLoader {
 public:
  // `jobs` must outlive the loader.
  PictureLoader(std::span<const Job> jobs, int batch, int threads);

  // The next pictures, in the jobs' order, broken ones included. Empty at the end.
  std::vector<LoadedPicture> NextBatch();

 private:
  void Work(const std::stop_token& stop);

  std::span<const Job> jobs_;
  size_t batch_;
  size_t most_ahead_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t started_ = 0;
  size_t taken_ = 0;
  std::map<size_t, LoadedPicture> ready_;
  size_t ready_bytes_ = 0;

  std::vector<std::jthread> workers_;  // Last, so that they stop before the rest is destroyed.
};

}  // namespace assay::cli
