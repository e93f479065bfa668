// Letting Ctrl-C unwind, so that temporary files are removed and a child process is stopped.
#pragma once

#include "assay/interrupt.h"

namespace assay::cli {

// While it exists, SIGINT, SIGTERM and SIGHUP stop Assay's work by an exception. When it goes, the signal
// ends the program as it would have. A second signal does so at once.
class UnwindOnSignal {
 public:
  UnwindOnSignal();
  UnwindOnSignal(const UnwindOnSignal&) = delete;
  UnwindOnSignal& operator=(const UnwindOnSignal&) = delete;
  ~UnwindOnSignal();

 private:
  Interruptible interruptible_;
};

}  // namespace assay::cli
