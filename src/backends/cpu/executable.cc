#include "backends/cpu/executable.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <limits>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "plan/memory.h"

namespace assay {
namespace {

// One table of pointers serves reads and writes. The cast is safe: no step writes to an input or a constant.
float* Address(const Tensor& tensor) { return const_cast<float*>(tensor.values<float>().data()); }

// A parallel loop whose body, unlike a Team's, may allocate, throw and be interrupted.
void ShareOut(size_t count, int threads, const std::function<void(size_t)>& body) {
  constexpr int kMostThreads = 4;  // With more threads, page faults are the limit.
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    try {
      for (size_t i = next++; i < count; i = next++) {
        PollInterrupt();
        body(i);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers(std::clamp(threads, 1, kMostThreads) - 1);
  for (std::future<void>& helper : helpers) helper = std::async(std::launch::async, work);
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace

Executable::Executable(Plan plan, const Machine& machine, WeightCache& weights, const Choices& choices)
    : plan_(std::move(plan)) {
  Expect(std::ranges::count(plan_.buffers, DataType::kFloat32, &Buffer::type) == std::ssize(plan_.buffers),
         "only float32 buffers on the CPU");
  std::vector<ConvChoice> chosen;
  for (const Step& step : plan_.steps)
    chosen.push_back(std::holds_alternative<ConvOp>(step.operation) ? choices.For(step, machine)
                                                                    : ConvChoice{});
  routines_.resize(chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (SkipRounding(plan_, i, chosen))
      routines_[i] = {.description = "Quantize, done by the next layer",
                      .run = [](const Workspace& /*workspace*/) {}};
  }
  const std::vector<size_t> times = MakeChains(machine, weights, choices, chosen);
  // Packing the weights is most of an engine's loading.
  ShareOut(routines_.size(), machine.threads, [&](size_t i) {
    Step& step = plan_.steps[i];
    auto* conv = std::get_if<ConvOp>(&step.operation);
    if (chains_[times[i]] == nullptr && !routines_[i].run)
      routines_[i] =
          conv == nullptr ? MakeRoutine(step, machine, weights) : MakeConv(step, chosen[i], machine, weights);
    if (conv != nullptr) ForgetWeights(*conv);
  });
  for (size_t i = 0; i < routines_.size(); ++i) {
    const int64_t scratch_size = chains_[i] ? chains_[i]->scratch_size() : routines_[i].scratch_size;
    scratch_size_ = std::max(scratch_size_, RoundUp(scratch_size, kLine));
  }
  LayOutArena(plan_, times);  // Steps now read other buffers than they were planned with.
  ReturnFreedMemory(SIZE_MAX);
}

std::vector<size_t> Executable::MakeChains(const Machine& machine, WeightCache& weights,
                                           const Choices& choices, std::span<const ConvChoice> chosen) {
  std::vector<size_t> starts(plan_.steps.size());
  std::iota(starts.begin(), starts.end(), 0);
  chains_.resize(starts.size());
  for (Chain chain : ProposeChains(plan_, machine)) {
    chain.bands = choices.BandsFor(plan_, chain, machine);
    chains_[chain.first] = ChainRoutine::Make(plan_, chain, chosen, machine, weights);
    for (size_t i = chain.first; chains_[chain.first] && i < chain.end; ++i) starts[i] = chain.first;
  }
  return starts;
}

// A chain's time is shared between its steps as the workers' time was.
void Executable::Profile(size_t first, const Workspace& workspace, int threads,
                         std::vector<StepTime>& profile) const {
  const ChainRoutine* chain = chains_[first].get();
  const size_t length = chain == nullptr ? 1 : chain->length();
  std::vector<double> busy(length * threads, std::numeric_limits<float>::min());
  const Stopwatch stopwatch;
  chain == nullptr ? routines_[first].run(workspace) : chain->Run(workspace, busy);
  const double scale = stopwatch.milliseconds() / std::reduce(busy.begin(), busy.end());
  for (size_t i = 0; i < length; ++i) {
    double share = 0;
    for (int worker = 0; worker < threads; ++worker) share += busy[(worker * length) + i];
    const Step& step = plan_.steps[first + i];
    profile.push_back({step.name, chain == nullptr ? routines_[first].description : chain->description(i),
                       step.output.shape(), FlopsOf(step), share * scale,
                       std::string(NameOf(routines_[first + i].type))});
  }
}

void Executable::Run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, ThreadPool& pool,
                     RunMemory& memory, std::vector<StepTime>* profile) const {
  if (memory.size < memory_bytes()) {
    memory = {};
    memory = {.arena = AllocateResident(memory_bytes()), .size = memory_bytes()};
  }
  auto* scratch = static_cast<float*>(memory.arena.get());
  memory.buffers.clear();
  for (const Buffer& buffer : plan_.buffers) {
    memory.buffers.push_back(buffer.kind == Buffer::kArena
                                 ? scratch + scratch_size_ + (buffer.position / sizeof(float))
                             : buffer.kind == Buffer::kInput  ? Address(inputs[buffer.position])
                             : buffer.kind == Buffer::kOutput ? Address(outputs[buffer.position])
                                                              : Address(buffer.constant));
  }

  Team team(pool);
  const Workspace workspace = {team, memory.buffers, scratch};
  for (size_t i = 0; i < routines_.size(); i += chains_[i] ? chains_[i]->length() : 1) {
    PollInterrupt();
    if (profile != nullptr) {
      Profile(i, workspace, pool.size(), *profile);
    } else if (chains_[i]) {
      chains_[i]->Run(workspace, {});
    } else {
      routines_[i].run(workspace);
    }
  }
}

}  // namespace assay
