// Letting Ctrl-C end work in good order: files are finished or removed, and a child process is stopped.
#pragma once

#include "assay/interrupt.h"

namespace assay::cli {

// While it exists, the first SIGINT, SIGTERM, SIGHUP or SIGPIPE is only noted. A second ends the program at
// once.
class CatchSignals {
 public:
  CatchSignals();
  CatchSignals(const CatchSignals&) = delete;
  CatchSignals& operator=(const CatchSignals&) = delete;
  ~CatchSignals();

  static bool HasCaught();
  // For an Interruptible.
  static void ThrowIfCaught();
  // Ends the program as the signal would have, if there was one.
  static void Deliver();
};

// While it exists, SIGHUP ends nothing, and is only noted. Make it after any CatchSignals.
class CatchHangUps {
 public:
  CatchHangUps();
  CatchHangUps(const CatchHangUps&) = delete;
  CatchHangUps& operator=(const CatchHangUps&) = delete;
  ~CatchHangUps();

  // Returns whether one has come since the last call.
  static bool Take();

 private:
  void (*before_)(int);
};

// While it exists, a signal stops Assay's work by an exception. When it goes, the signal is delivered.
class UnwindOnSignal {
 public:
  UnwindOnSignal() = default;
  UnwindOnSignal(const UnwindOnSignal&) = delete;
  UnwindOnSignal& operator=(const UnwindOnSignal&) = delete;
  ~UnwindOnSignal() { CatchSignals::Deliver(); }

 private:
  CatchSignals catching_;
  Interruptible interruptible_{CatchSignals::ThrowIfCaught};
};

}  // namespace assay::cli
