// From the chunks that a model predicts to one row for each step. Rows are in the model's units and order.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "tasks/policy_recipe.h"

namespace assay {

// Only Take, Advance and Reset change what it remembers. Only the constructor allocates.
class ActionQueue {
 public:
  // A chunk has `size` values.
  ActionQueue(const Chunking& chunking, size_t size, size_t joints);

  // Returns how many steps it can serve before it needs a chunk.
  int queued() const { return queued_; }
  // The last chunk that it took, from the first row that was played.
  std::span<const float> chunk() const { return std::span(chunk_).first(length_); }

  // Returns the rows of the model's output that lie ahead, where `late` steps have passed since it was asked.
  std::span<const float> Ahead(std::span<const float> output, int late) const;
  // Returns those of them that will count in an action.
  std::span<const float> Used(std::span<const float> ahead) const;

  // Returns this step's row. `ahead` is the new chunk if nothing is queued, and else empty.
  std::span<const float> Peek(std::span<const float> ahead);
  void Take(std::span<const float> ahead);
  void Advance();
  void Reset();

 private:
  // The predictions for one step so far. As in ACT, the i-th oldest weighs exp(-ensemble * i).
  struct Votes {
    int count = 0;
    double weight = 0;
    std::vector<double> sums;

    void Clear() {
      count = 0;
      weight = 0;
      std::ranges::fill(sums, 0.0);
    }
  };

  Votes& VotesFor(size_t row) { return votes_[(steps_ + row) % votes_.size()]; }

  Chunking chunking_;
  size_t joints_;
  std::vector<float> chunk_;
  size_t length_ = 0;
  int queued_ = 0;
  std::vector<float> row_;
  std::vector<Votes> votes_;  // A ring, by step. Empty without an ensemble.
  std::vector<double> weights_;
  size_t steps_ = 0;
};

}  // namespace assay
