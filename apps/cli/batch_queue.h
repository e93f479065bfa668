// Several threads each take a batch from its source to its finished outputs, and the batches are reported in
// order. Reading, preparing, decoding and drawing so overlap with the network.
#pragma once

#include <functional>
#include <span>

#include "assay/executor.h"
#include "cli/run.h"

namespace assay::cli {

class BatchQueue {
 public:
  using Report = std::function<void()>;
  using Work = std::function<Report()>;

  // `pictures` is about how many there will be.
  BatchQueue(const Engine& engine, RunOptions options, int64_t pictures);

  // Calls `next` on one thread at a time, until it gives no work. The reports follow in the same order, also
  // one at a time. What was finished is reported before a failure is thrown.
  void Run(const std::function<Work()>& next) const;

  // For the work to call. Returns each picture's result and run_ms.
  std::vector<Outcome> RunBatch(std::span<const PictureView> pictures) const;

 private:
  Executor executor_;
  RunOptions options_;
  Demand demand_;
  int threads_;
};

}  // namespace assay::cli
