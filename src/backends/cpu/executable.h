// A runnable plan: each step has its routine.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "assay/engine.h"
#include "backends/cpu/tuning.h"

namespace assay {

// One session's arena and scratch memory. It only grows, so a repeated run allocates nothing.
struct RunMemory {
  std::shared_ptr<void> arena;
  int64_t size = 0;
  std::vector<float*> buffers;
};

// Immutable, so threads may share an Executable. The weight cache must outlive it.
class Executable {
 public:
  Executable(Plan plan, const Machine& machine, WeightCache& weights, const Choices& choices);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  const std::vector<Shape>& output_shapes() const { return plan_.output_shapes; }

  int64_t memory_bytes() const { return (scratch_size_ * int64_t{sizeof(float)}) + plan_.arena_bytes; }

  // Inputs and outputs are float.
  void Run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, ThreadPool& pool,
           RunMemory& memory, std::vector<StepTime>* profile) const;

 private:
  // Returns, for each step, the first step of its chain, or the step itself.
  std::vector<size_t> MakeChains(const Machine& machine, WeightCache& weights, const Choices& choices,
                                 std::span<const ConvChoice> chosen);
  // Runs one step, or the chain that starts with it.
  void Profile(size_t first, const Workspace& workspace, int threads, std::vector<StepTime>& profile) const;

  Plan plan_;
  // Each has an entry for each step. A chain stands at its first step, and its steps have no routines.
  std::vector<Routine> routines_;
  std::vector<std::unique_ptr<ChainRoutine>> chains_;
  int64_t scratch_size_ = 0;
};

}  // namespace assay
