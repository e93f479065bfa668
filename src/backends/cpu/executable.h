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
  std::vector<std::byte*> buffers;
};

// Immutable, so threads may share an Executable. The weight cache must outlive it.
class Executable {
 public:
  Executable(Plan plan, const Machine& machine, WeightCache& weights, const Choices& choices);
  // Chooses the algorithms, and leaves the rest to Pack, which must come before anything but Algorithms.
  Executable(Plan plan, const Machine& machine, const Choices& choices);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  // Makes the routines of several plans, a layer at a time, so that weights that they share are freed early.
  static void Pack(const std::vector<Executable*>& executables, WeightCache& weights, int threads);

  LayerAlgorithms Algorithms() const;

  const std::vector<Shape>& output_shapes() const { return plan_.output_shapes; }

  int64_t memory_bytes() const { return (scratch_size_ * int64_t{sizeof(float)}) + plan_.arena_bytes; }

  // Inputs and outputs are float.
  void Run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, ThreadPool& pool,
           RunMemory& memory, std::vector<StepTime>* profile) const;

 private:
  void MakeChains(WeightCache& weights);
  void PackStep(size_t index, WeightCache& weights);
  void LayOutMemory();
  // Runs one step, or the chain that starts with it.
  void Profile(size_t first, const Workspace& workspace, int threads, std::vector<StepTime>& profile) const;

  Plan plan_;
  Machine machine_;
  std::vector<Chain> proposed_;  // With their tuned numbers of bands.
  // Each has an entry for each step. A chain stands at its first step, and its steps have no routines.
  std::vector<ConvChoice> chosen_;
  std::vector<size_t> starts_;  // The first step of its chain, or the step itself.
  std::vector<Routine> routines_;
  std::vector<std::unique_ptr<ChainRoutine>> chains_;
  int64_t scratch_size_ = 0;
};

}  // namespace assay
