#include "policy/action_queue.h"

#include <algorithm>
#include <cmath>

namespace assay {

ActionQueue::ActionQueue(const Chunking& chunking, size_t size, size_t joints)
    : chunking_(chunking), joints_(joints), chunk_(size), row_(joints) {
  if (!chunking.ensemble) return;
  votes_.assign((size / joints) - chunking.skip, {.sums = std::vector<double>(joints)});
  for (size_t age = 0; age < votes_.size(); ++age)
    weights_.push_back(std::exp(-double{*chunking.ensemble} * static_cast<double>(age)));
}

std::span<const float> ActionQueue::Ahead(std::span<const float> output, int late) const {
  return output.subspan((chunking_.skip + late) * joints_);
}

std::span<const float> ActionQueue::Used(std::span<const float> ahead) const {
  return chunking_.ensemble ? ahead : ahead.first(chunking_.execute * joints_);
}

std::span<const float> ActionQueue::Peek(std::span<const float> ahead) {
  const std::span<const float> own = ahead.empty()
                                         ? chunk().subspan((chunking_.execute - queued_) * joints_, joints_)
                                         : ahead.first(joints_);
  std::ranges::copy(own, row_.begin());
  if (votes_.empty()) return row_;
  const Votes& votes = VotesFor(0);
  const double weight = weights_[votes.count];
  for (size_t joint = 0; joint < joints_; ++joint)
    row_[joint] = static_cast<float>((votes.sums[joint] + (weight * own[joint])) / (votes.weight + weight));
  return row_;
}

void ActionQueue::Take(std::span<const float> ahead) {
  std::ranges::copy(ahead, chunk_.begin());
  length_ = ahead.size();
  queued_ = chunking_.execute;
  for (size_t row = 1; row < votes_.size(); ++row) {
    Votes& votes = VotesFor(row);
    const double weight = weights_[votes.count++];
    votes.weight += weight;
    for (size_t joint = 0; joint < joints_; ++joint)
      votes.sums[joint] += weight * ahead[(row * joints_) + joint];
  }
}

void ActionQueue::Advance() {
  if (!votes_.empty()) VotesFor(0).Clear();
  --queued_;
  ++steps_;
}

void ActionQueue::Reset() {
  for (Votes& votes : votes_) votes.Clear();
  length_ = 0;
  queued_ = 0;
}

}  // namespace assay
