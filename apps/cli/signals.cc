#include "cli/signals.h"

#include <array>
#include <atomic>
#include <csignal>
#include <stdexcept>

namespace assay::cli {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
std::atomic<int> received = 0;
std::atomic<bool> has_hung_up = false;

void Receive(int signal) {
  received = signal;
  // Each further line to a closed pipe would raise that one again.
  std::signal(signal, signal == SIGPIPE ? SIG_IGN : SIG_DFL);
}

// One that is ignored, as under nohup, stays so.
void Handle(void (*handler)(int)) {
  for (const int signal : kSignals) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

CatchSignals::CatchSignals() { Handle(Receive); }

CatchSignals::~CatchSignals() { Handle(SIG_DFL); }

bool CatchSignals::HasCaught() { return received != 0; }

void CatchSignals::ThrowIfCaught() {
  if (HasCaught()) throw std::runtime_error("interrupted");
}

void CatchSignals::Deliver() {
  if (!HasCaught()) return;
  std::signal(received, SIG_DFL);
  std::raise(received);
}

CatchHangUps::CatchHangUps() : before_(std::signal(SIGHUP, [](int /*signal*/) { has_hung_up = true; })) {}

CatchHangUps::~CatchHangUps() { std::signal(SIGHUP, before_); }

bool CatchHangUps::Take() { return has_hung_up.exchange(false); }

}  // namespace assay::cli
