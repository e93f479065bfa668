// The places where long work lets an Interruptible stop it.
#pragma once

#include <chrono>
#include <functional>

namespace assay {

inline constexpr std::chrono::milliseconds kPollInterval(50);

bool IsInterruptible();

// Cheap enough to call between the steps of a run. Throws whatever the caller's poll does.
void PollInterrupt();

// This thread's poll, for an inner Interruptible that should call it too. It may be empty.
std::function<void()> CurrentInterruption();

}  // namespace assay
