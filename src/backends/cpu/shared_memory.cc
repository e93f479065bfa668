#include "backends/cpu/shared_memory.h"

#include <utility>

namespace assay {

LayerAlgorithms SharedCpuMemory::algorithms() const {
  const std::scoped_lock lock(mutex_);
  return algorithms_;
}

void SharedCpuMemory::Add(Executable& unpacked, int threads) {
  {
    const std::scoped_lock lock(mutex_);
    algorithms_.merge(unpacked.Algorithms());
  }
  if (is_deferred_) {
    unpacked_.push_back(&unpacked);
  } else {
    Executable::Pack({&unpacked}, weights_, threads);
  }
}

void SharedCpuMemory::Pack(int threads) {
  is_deferred_ = false;
  Executable::Pack(std::exchange(unpacked_, {}), weights_, threads);
}

RunMemory SharedCpuMemory::BorrowArena() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return {};
  RunMemory arena = std::move(idle_.back());
  idle_.pop_back();
  return arena;
}

void SharedCpuMemory::GiveBack(RunMemory arena) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(arena));
}

}  // namespace assay
