#include "cli/progress_bar.h"

#include <unistd.h>

#include <algorithm>

#include "cli/console.h"

namespace assay::cli {

std::string BarOf(int64_t done, int64_t total) {
  constexpr int64_t kWidth = 24;
  return Format("[{:<{}}] {:3}%", std::string(kWidth * done / total, '#'), kWidth, 100 * done / total);
}

ProgressBar::ProgressBar(int64_t expected, bool prints_results, std::string noun)
    : expected_(expected),
      noun_(std::move(noun)),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      is_hidden_(prints_results && isatty(STDOUT_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (is_terminal_ && shown_at_ > 0) ShowStatus("");
}

void ProgressBar::Update(int64_t done, int64_t dropped) {
  const double seconds = stopwatch_.Milliseconds() / 1000;
  if (is_hidden_ || seconds < shown_at_ + (is_terminal_ ? 0.1 : 10)) return;
  shown_at_ = seconds;
  const double rate = static_cast<double>(done) / seconds;
  std::string line = Format("{}, {:.1f} a second", Counted(done, noun_), rate);
  if (dropped > 0) line += Format(", {} dropped", dropped);
  if (expected_ > 0) {
    const int64_t part = std::min(done, expected_);
    line = Format("{}  {}, {:.0f} s left", BarOf(part, expected_), line,
                  static_cast<double>(expected_ - part) / rate);
  }
  if (is_terminal_) {
    ShowStatus(line);
  } else {
    PrintProgress(line);
  }
}

}  // namespace assay::cli
