#include "backends/cpu/executable.h"

#include <algorithm>
#include <atomic>
#include <future>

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
  // Packing the weights is most of an engine's loading.
  ShareOut(routines_.size(), machine.threads, [&](size_t i) {
    Step& step = plan_.steps[i];
    if (auto* conv = std::get_if<ConvOp>(&step.operation)) {
      routines_[i] = MakeConv(step, chosen[i], machine, weights);
      conv->weights = Tensor(DataType::kFloat32, conv->weights.shape(), nullptr);  // Keeps only the shape.
      conv->quantized_weights.reset();
    } else if (!routines_[i].run) {
      routines_[i] = MakeRoutine(step, machine, weights);
    }
  });
  for (const Routine& routine : routines_)
    scratch_size_ = std::max(scratch_size_, RoundUp(routine.scratch_size, kLine));
  LayOutArena(plan_);  // Steps now read other buffers than they were planned with.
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
  for (size_t i = 0; i < routines_.size(); ++i) {
    PollInterrupt();
    if (profile == nullptr) {
      routines_[i].run(workspace);
      continue;
    }
    const Stopwatch stopwatch;
    routines_[i].run(workspace);
    const double milliseconds = stopwatch.milliseconds();
    const Step& step = plan_.steps[i];
    profile->push_back({step.name, routines_[i].description, step.output.shape(), FlopsOf(step), milliseconds,
                        std::string(NameOf(routines_[i].type))});
  }
}

}  // namespace assay
