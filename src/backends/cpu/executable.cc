#include "backends/cpu/executable.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "plan/arena.h"

namespace assay {
namespace {

// One table holds what steps read and what they write. No step writes to an input or a constant.
float* Address(const Tensor& tensor) { return const_cast<float*>(tensor.values<float>().data()); }

}  // namespace

Executable::Executable(Plan plan, const Machine& machine, WeightCache& weights, const Choices& choices)
    : plan_(std::move(plan)) {
  std::vector<ConvChoice> chosen;
  for (const Step& step : plan_.steps)
    chosen.push_back(std::holds_alternative<ConvOp>(step.operation) ? choices.For(step, machine)
                                                                    : ConvChoice{});
  for (size_t i = 0; i < chosen.size(); ++i) {
    PollInterrupt();
    Step& step = plan_.steps[i];
    auto* conv = std::get_if<ConvOp>(&step.operation);
    if (SkipRounding(plan_, i, chosen)) {
      routines_.push_back(
          {.description = "Quantize, done by the next layer", .run = [](const Workspace& /*workspace*/) {}});
    } else {
      routines_.push_back(conv != nullptr ? MakeConv(step, chosen[i], machine, weights)
                                          : MakeRoutine(step, machine, weights));
    }
    scratch_size_ = std::max(scratch_size_, RoundUp(routines_.back().scratch_size, kLine));
    // Only their shape is needed once they are packed.
    if (conv != nullptr) conv->weights = Tensor(DataType::kFloat32, conv->weights.shape(), nullptr);
  }
  LayOutArena(plan_);  // Steps now read other buffers than they were planned with.
}

void Executable::Run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, ThreadPool& pool,
                     RunMemory& memory, std::vector<StepTime>* profile) const {
  if (const int64_t needed = scratch_size_ + plan_.arena_size; memory.size < needed) {
    memory = {};
    memory = {.arena = AllocateResident(needed * sizeof(float)), .size = needed};
  }
  auto* scratch = static_cast<float*>(memory.arena.get());
  memory.buffers.clear();
  for (const Buffer& buffer : plan_.buffers) {
    switch (buffer.kind) {
      case Buffer::kArena:
        memory.buffers.push_back(scratch + scratch_size_ + buffer.position);
        break;
      case Buffer::kInput:
        memory.buffers.push_back(Address(inputs[buffer.position]));
        break;
      case Buffer::kOutput:
        memory.buffers.push_back(Address(outputs[buffer.position]));
        break;
      case Buffer::kConstant:
        memory.buffers.push_back(Address(buffer.constant));
        break;
    }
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
    profile->push_back(
        {step.name, routines_[i].description, step.output.shape(), FlopsOf(step), milliseconds});
  }
}

}  // namespace assay
