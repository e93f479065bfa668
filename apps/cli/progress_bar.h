// Progress through long work, on standard error: a bar on a terminal, and in a log a line every ten seconds.
#pragma once

#include <string>

#include "cli/run.h"

namespace assay::cli {

class ProgressBar {
 public:
  // `expected` is 0 where the length is not known. Results that are printed to the terminal replace the bar.
  // `noun` is what is counted.
  ProgressBar(int64_t expected, bool prints_results, std::string noun = "frame");
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Update(int64_t done, int64_t dropped = 0);

 private:
  int64_t expected_;
  std::string noun_;
  bool is_terminal_;
  bool is_hidden_;
  Stopwatch stopwatch_;
  double shown_at_ = 0;
};

// Returns "[####    ]  50%".
std::string BarOf(int64_t done, int64_t total);

}  // namespace assay::cli
