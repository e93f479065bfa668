// What `build`, `verify` and `export` show on standard error while they work.
//
// A terminal has one line, with the step at hand and, where its parts can be counted, a bar with the time
// left. A log gets a line for each main stage, and one a minute during a long step.
#pragma once

#include <set>
#include <string>

#include "cli/run.h"

namespace assay::cli {

class BuildProgress {
 public:
  BuildProgress();

  // Prints every step on a line of its own, on a terminal too.
  void ShowEveryStep() { shows_every_step_ = true; }

  // These are BuildOptions::progress and advance.
  void Start(const std::string& step);
  void Advance(int64_t done, int64_t total);

 private:
  bool is_terminal_;
  bool shows_every_step_ = false;
  std::string step_;
  std::set<std::string_view> logged_stages_;
  Stopwatch counting_;
  double shown_at_ = 0;  // Seconds of `counting_`.
};

}  // namespace assay::cli
