// What the `cpu` programs for an engine's different input sizes have in common: packed weights and arenas.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backends/cpu/executable.h"
#include "graph/constant_pool.h"

namespace assay {

// Safe to share between threads, except from DeferPacking to Pack.
class SharedCpuMemory {
 public:
  WeightCache& weights() { return weights_; }
  const std::shared_ptr<ConstantPool>& constants() const { return constants_; }

  // Each algorithm packs weights its own way, so a layer keeps the algorithm of the first plan that has it.
  LayerAlgorithms algorithms() const;
  // Takes note of a new plan's algorithms, and packs its weights unless that is deferred.
  void Add(Executable& unpacked, int threads);

  // Until Pack, plans are only made, and cannot run. They are then packed together, so that each layer's
  // unpacked weights can be freed at once.
  void DeferPacking() { is_deferred_ = true; }
  void Pack(int threads);

  // A run needs one arena, whatever its size, so there are only as many as there are runs at once.
  RunMemory BorrowArena();
  void GiveBack(RunMemory arena);

 private:
  WeightCache weights_;
  std::shared_ptr<ConstantPool> constants_ = std::make_shared<ConstantPool>();
  bool is_deferred_ = false;
  std::vector<Executable*> unpacked_;
  mutable std::mutex mutex_;  // For the two below.
  LayerAlgorithms algorithms_;
  std::vector<RunMemory> idle_;
};

}  // namespace assay
