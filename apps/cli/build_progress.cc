#include "cli/build_progress.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/console.h"
#include "cli/progress_bar.h"

namespace assay::cli {
namespace {

// A step belongs to the first of these that it names. Any other step, such as one of an NPU's compiler, may
// take an hour, and is always logged.
constexpr auto kLoggedStages =
    std::to_array<std::string_view>({"exporting ", "reading ", "calibrating", "compiling for ", "checking "});
constexpr auto kMinorSteps = std::to_array<std::string_view>({"timing ", "finding ", "drawing ", "writing "});

}  // namespace

BuildProgress::BuildProgress() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void BuildProgress::Start(const std::string& step) {
  step_ = step;
  if (shows_every_step_) return PrintProgress(step);
  if (is_terminal_) return ShowStatus(step);
  const auto names = [&](std::string_view words) { return step.find(words) != std::string::npos; };
  const auto* stage = std::ranges::find_if(kLoggedStages, names);
  if (stage == kLoggedStages.end() ? std::ranges::any_of(kMinorSteps, names)
                                   : !logged_stages_.insert(*stage).second)
    return;
  PrintProgress(stage == &kLoggedStages.back() ? "checking the answers" : step);
}

void BuildProgress::Advance(int64_t done, int64_t total) {
  if (done == 0) {
    counting_ = {};
    shown_at_ = 0;
    return;
  }
  const double seconds = counting_.Milliseconds() / 1000;
  if (seconds < shown_at_ + (is_terminal_ ? 0.1 : 60)) return;
  shown_at_ = seconds;
  const std::string line = Format("{} {}  {:.0f} s left", step_, BarOf(done, total),
                                  seconds * static_cast<double>(total - done) / static_cast<double>(done));
  is_terminal_ ? ShowStatus(line) : PrintProgress(line);
}

}  // namespace assay::cli
