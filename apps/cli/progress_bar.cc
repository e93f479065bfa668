#include "cli/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "cli/console.h"

namespace assay::cli {
namespace {

constexpr const char* kClearLine = "\r\x1B[K";

}  // namespace

ProgressBar::ProgressBar(int64_t expected, bool prints_results, std::string noun)
    : expected_(expected),
      noun_(std::move(noun)),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      is_hidden_(prints_results && isatty(STDOUT_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (is_terminal_ && shown_at_ > 0) std::fputs(kClearLine, stderr);
}

void ProgressBar::Update(int64_t done, int64_t dropped) {
  constexpr int64_t kWidth = 24;
  const double seconds = stopwatch_.Milliseconds() / 1000;
  if (is_hidden_ || seconds < shown_at_ + (is_terminal_ ? 0.1 : 10)) return;
  shown_at_ = seconds;
  const double rate = static_cast<double>(done) / seconds;
  std::string line = Format("{}, {:.1f} a second", Counted(done, noun_), rate);
  if (dropped > 0) line += Format(", {} dropped", dropped);
  if (expected_ > 0) {
    const int64_t part = std::min(done, expected_);
    line = Format("[{:<{}}] {:3}%  {}, {:.0f} s left", std::string(kWidth * part / expected_, '#'), kWidth,
                  100 * part / expected_, line, static_cast<double>(expected_ - part) / rate);
  }
  if (is_terminal_) {
    std::fputs((kClearLine + line).c_str(), stderr);
  } else {
    PrintProgress(line);
  }
}

std::function<void(int64_t, int64_t)> ShowingBars() {
  return [bar = std::make_shared<std::optional<ProgressBar>>()](int64_t done, int64_t total) {
    if (done == 0) bar->emplace(total, false, "run");
    if (done == total) bar->reset();
    if (*bar && done > 0) (*bar)->Update(done);
  };
}

}  // namespace assay::cli
