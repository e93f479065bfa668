// Running several steps a band of rows at a time, so that what one hands to the next stays in the core's
// cache.
//
// A mobile network's expansion, a first layer's result, or the middle of an MLP is many times larger than the
// cache, and takes longer to write and read back than to compute. In a chain, a task takes one band through
// all the steps, on one thread. The rows that two bands both need are computed by both, so tasks never wait
// for each other. The answers are the same to the bit as without the chain.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "backends/cpu/conv.h"

namespace assay {

// Consecutive steps of a plan.
struct Chain {
  size_t first = 0;
  size_t end = 0;
  int bands = 0;  // For each sample. 0: the steps run one after another, as if there were no chain.
};

struct Rows {
  int64_t first = 0;
  int64_t end = 0;

  int64_t count() const { return end - first; }
  bool operator==(const Rows&) const = default;
};

// Returns the window along the rows of a convolution or a pool, and null for any other step. The step may be
// const.
auto* VerticalWindow(auto& step) {
  if (auto* conv = std::get_if<ConvOp>(&step.operation)) return &conv->window.y;
  auto* pool = std::get_if<PoolOp>(&step.operation);
  return pool == nullptr ? nullptr : &pool->window.y;
}

// Returns the step with operands [N, C, rows, W], if its rows depend only on rows nearby.
std::optional<Step> StepByRows(const Step& step);

// Which rows each step of a chain reads and writes for each band.
class ChainRows {
 public:
  // The steps come from StepByRows. Each one's rows are cut at multiples of its `tile_sizes`. `uses` counts,
  // for each buffer, the operands in the whole plan that lie in it, and is 0 for one outside the arena.
  ChainRows(std::span<const Step> steps, std::vector<int> tile_sizes, std::span<const int> uses);

  // The buffers that no other step touches. Only a band's rows of them need exist.
  const std::map<int, int64_t>& private_row_sizes() const { return private_row_sizes_; }

  struct Band {
    std::vector<Rows> written;    // For each step.
    std::map<int, Rows> touched;  // For each buffer that the chain writes.
  };
  // Returns nullopt if the band is empty, or if it would read or write rows of a shared buffer that another
  // band writes.
  std::optional<Band> BandOf(int index, int bands) const;
  bool Allows(int bands) const;

  static Rows RowsRead(const Step& step, size_t input, Rows written);

 private:
  std::span<const Step> steps_;
  std::vector<int> tile_sizes_;
  bool are_rows_aligned_ = true;
  std::map<int, int64_t> private_row_sizes_;
};

std::vector<int> CountBufferUses(const Plan& plan);

// Returns the chains that are estimated to save time, in order. They do not overlap.
std::vector<Chain> ProposeChains(const Plan& plan, const Machine& machine);

class ChainRoutine {
 public:
  // `choices` has one entry for each step of the plan. Returns null if the chain cannot be cut into its
  // bands. Otherwise it resizes the chain's private buffers, to hold one band for each thread.
  static std::unique_ptr<ChainRoutine> Make(Plan& plan, const Chain& chain,
                                            std::span<const ConvChoice> choices, const Machine& machine,
                                            WeightCache& weights);

  size_t length() const { return descriptions_.size(); }
  const std::string& description(size_t step) const { return descriptions_[step]; }
  std::string_view type(size_t step) const { return bands_[0][step].routine->type; }
  int64_t scratch_size() const { return worker_scratch_ * threads_; }

  // If `busy` is given, adds to it the milliseconds that each worker spends on each step: [worker][step].
  void Run(const Workspace& workspace, std::span<double> busy) const;

 private:
  // Where an operand's first row lies, in bytes.
  struct Origin {
    int buffer = 0;
    int64_t offset = 0;
    int64_t sample_stride = 0;
    int64_t worker_stride = 0;
  };
  // One step of one band. Its routine finds operand i in buffer i, and the result in the last.
  struct Piece {
    const Routine* routine = nullptr;
    std::vector<Origin> origins;
  };
  struct Variant {
    size_t index = 0;
    Step step;
    Routine routine;
  };

  const Routine& RoutineFor(size_t index, Step step, const ConvChoice& choice, const Machine& machine,
                            WeightCache& weights);

  int threads_ = 1;
  int64_t samples_ = 1;
  int64_t worker_scratch_ = 0;
  std::deque<Variant> variants_;  // Bands of one shape share a routine.
  std::vector<std::vector<Piece>> bands_;
  std::vector<std::string> descriptions_;
  mutable ThreadPool alone_{1};
};

}  // namespace assay
