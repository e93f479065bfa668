// The places where long work lets an Interruptible stop it.
#pragma once

#include <chrono>
#include <functional>

namespace assay {

inline constexpr std::chrono::milliseconds kPollInterval(50);

bool IsInterruptible();

// Cheap enough to call between the steps of a run. Throws whatever the caller's poll does.
void PollInterrupt();

// Returns this thread's poll function, which may be empty, so that a nested Interruptible can call it too.
std::function<void()> CurrentInterruption();

}  // namespace assay
