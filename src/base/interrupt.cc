#include "base/interrupt.h"

#include <utility>

#include "assay/interrupt.h"

namespace assay {
namespace {

using Clock = std::chrono::steady_clock;

struct Polling {
  std::function<void()> poll;
  Clock::time_point due;
};

Polling& OfThisThread() {
  thread_local Polling polling;
  return polling;
}

// The first use of the thread-local state above allocates, which a control loop must not do.
thread_local constinit int depth = 0;

}  // namespace

Interruptible::Interruptible(std::function<void()> poll)
    : outer_(std::exchange(OfThisThread().poll, std::move(poll))) {
  OfThisThread().due = Clock::now() + kPollInterval;
  ++depth;
}

Interruptible::~Interruptible() {
  OfThisThread().poll = std::move(outer_);
  --depth;
}

bool IsInterruptible() { return depth > 0; }

std::function<void()> CurrentInterruption() { return depth > 0 ? OfThisThread().poll : nullptr; }

void PollInterrupt() {
  if (depth == 0 || Clock::now() < OfThisThread().due) return;
  OfThisThread().due = Clock::now() + kPollInterval;
  const std::function<void()> poll = OfThisThread().poll;  // It may itself call Assay.
  poll();
}

}  // namespace assay
