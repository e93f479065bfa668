// Several threads each take a batch from its source to its finished outputs. Each runs a small network by
// itself, and they take turns at a large one. Either way, reading, preparing, decoding and drawing all
// overlap with it.
#pragma once

#include <functional>
#include <mutex>
#include <span>

#include "assay/engine.h"
#include "cli/run_job.h"

namespace assay::cli {

// A batch is cut short at this many bytes of pixels: three photographs of 12 megapixels.
inline constexpr size_t kMostBatchBytes = size_t{128} << 20U;

class BatchQueue {
 public:
  using Report = std::function<void()>;
  using Work = std::function<Report()>;

  // `pictures` is about how many there will be.
  BatchQueue(const Engine& engine, RunOptions options, int64_t pictures);

  // Calls `next` on one thread at a time, until it gives no work. The reports follow in the same order, also
  // one at a time. What was finished is reported before a failure is thrown.
  void Run(const std::function<Work()>& next) const;

  // For the work to call. It fills in each one's result and run_ms.
  std::vector<Outcome> RunBatch(std::span<const PictureView> pictures) const;

 private:
  const Engine& engine_;
  RunOptions options_;
  int threads_;
  mutable std::mutex network_;
};

}  // namespace assay::cli
