#include "assay/executor.h"

#include <algorithm>

#include "base/stopwatch.h"
#include "base/thread_pool.h"

namespace assay {

// With few batches for each core, most cores would idle while the last batches finish.
Demand Executor::DemandOf(int64_t pictures) const {
  return pictures >= int64_t{4} * engine_.threads() * engine_.info().batch.max ? Demand::kHigh : Demand::kLow;
}

// Callers that take turns also take cores from the network, so there are more of them only if it has many.
int Executor::Workers(Demand demand) const {
  return UsesOneCoreEach(demand) ? engine_.threads() : 1 + std::clamp(engine_.threads() / 2, 1, 8);
}

void Executor::Schedule(Demand demand, double* waited_ms, const std::function<void()>& network) const {
  ++calls_;
  const std::unique_ptr<std::atomic<int>, decltype([](std::atomic<int>* calls) { --*calls; })> leaving(
      &calls_);
  std::optional<OnOneThread> one_core;
  std::unique_lock turn(turn_, std::defer_lock);
  const Stopwatch waiting;
  if (UsesOneCoreEach(demand)) one_core.emplace();
  if (!one_core && takes_turns_) turn.lock();
  if (waited_ms != nullptr) *waited_ms += waiting.milliseconds();
  network();
}

std::vector<Result> Executor::Run(std::span<const PictureView> pictures, RunOptions options, Demand demand,
                                  double* waited_ms) const {
  options.schedule = std::bind_front(&Executor::Schedule, this, demand, waited_ms);
  return engine_.Run(pictures, options);
}

NamedTensors Executor::Run(const NamedTensors& inputs, Demand demand) const {
  NamedTensors outputs;
  Schedule(demand, nullptr, [&] { outputs = engine_.Run(inputs); });
  return outputs;
}

}  // namespace assay
