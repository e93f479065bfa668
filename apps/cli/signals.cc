#include "cli/signals.h"

#include <array>
#include <csignal>
#include <stdexcept>

namespace assay::cli {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
volatile std::sig_atomic_t received = 0;

void Receive(int signal) {
  received = signal;
  std::signal(signal, SIG_DFL);
}

// One that is ignored, as under nohup, stays so.
void Handle(void (*handler)(int)) {
  for (const int signal : kSignals) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

UnwindOnSignal::UnwindOnSignal()
    : interruptible_([] {
        if (received != 0) throw std::runtime_error("interrupted");
      }) {
  Handle(Receive);
}

UnwindOnSignal::~UnwindOnSignal() {
  Handle(SIG_DFL);
  if (received != 0) std::raise(received);
}

}  // namespace assay::cli
