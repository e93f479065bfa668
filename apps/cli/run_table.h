// What `assay run` shows while it works: a table of results, row by row, and progress through a video.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/run.h"

namespace assay::cli {

class RunTable {
 public:
  RunTable(std::span<const Job> jobs, std::vector<std::string> labels);

  // The heading comes with the first result.
  void Print(const Job& job, const Outcome& outcome);

 private:
  Table table_{"lrrl"};
  std::vector<std::string> labels_;
  bool has_heading_ = false;
};

// On standard error: a bar on a terminal, and elsewhere a line now and then.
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
