// Sharing one engine's cores between several threads that call it.
//
// A small network gets most done when each caller runs it on one core. A large network, or a GPU, does best
// when callers take turns at it, and prepare and decode their pictures while they wait. `assay run`, `assay
// serve` and Python's Engine all go through this class.
#pragma once

#include <atomic>
#include <mutex>

#include "assay/engine.h"

namespace assay {

// Whether more work is running or waiting. At kLow a call gets every core, and so is answered soonest.
enum class Demand { kLow, kHigh };

// Safe to share between threads.
class Executor {
 public:
  // Callers cut a batch short at this many bytes of pixels, which is three photographs of 12 megapixels.
  static constexpr size_t kMostBatchBytes = size_t{128} << 20U;

  // Without `takes_turns`, no call ever waits for another. Callers that fork, or that call the engine from a
  // signal handler, need that.
  explicit Executor(const Engine& engine, bool takes_turns = true)
      : engine_(engine), takes_turns_(takes_turns) {}

  const Engine& engine() const { return engine_; }

  // Returns the demand of a job of about that many pictures.
  Demand DemandOf(int64_t pictures) const;
  // Returns kHigh while any call is running or waiting for its turn.
  Demand CurrentDemand() const { return calls_ > 0 ? Demand::kHigh : Demand::kLow; }
  // Returns how many calling threads keep the engine busy.
  int Workers(Demand demand) const;

  // As Engine::Run. The time spent waiting for a turn is added to `waited_ms`, if that is given.
  std::vector<Result> Run(std::span<const PictureView> pictures, RunOptions options, Demand demand,
                          double* waited_ms = nullptr) const;
  NamedTensors Run(const NamedTensors& inputs, Demand demand) const;

 private:
  bool UsesOneCoreEach(Demand demand) const { return demand == Demand::kHigh && engine_.RunsSideBySide(); }
  void Schedule(Demand demand, double* waited_ms, const std::function<void()>& network) const;

  Engine engine_;
  bool takes_turns_;
  mutable std::atomic<int> calls_ = 0;
  mutable std::mutex turn_;
};

}  // namespace assay
