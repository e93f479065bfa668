// Progress through a video, on standard error: a bar on a terminal, and elsewhere a line now and then.
#pragma once

#include <cstdint>

#include "cli/run_job.h"

namespace assay::cli {

class ProgressBar {
 public:
  // `expected` is 0 where the length is not known. Results that are printed to the terminal replace the bar.
  ProgressBar(int64_t expected, bool prints_results);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Update(int64_t done, int64_t dropped);

 private:
  int64_t expected_;
  bool is_terminal_;
  bool is_hidden_;
  Stopwatch stopwatch_;
  double shown_at_ = 0;
};

}  // namespace assay::cli
