#include "tasks/detect/confusion.h"

namespace assay {

std::vector<std::pair<int, int>> PairWithLabels(std::span<const Box> found, std::span<const TrueBox> truth,
                                                const Matching& matching, float confidence) {
  std::vector<std::pair<int, int>> pairs;
  std::vector<bool> taken(truth.size());
  // Returns whether a label that `suits` explains the box.
  const auto take = [&](const Box& box, const auto& suits) {
    std::optional<size_t> best;
    double least = 0.5;
    for (size_t i = 0; i < truth.size(); ++i) {
      const double overlap = !taken[i] && suits(truth[i]) ? matching.overlap(box, truth[i]) : 0;
      if (!(overlap >= least)) continue;
      best = i;
      least = overlap;
    }
    if (!best) return false;
    taken[*best] = !truth[*best].is_crowd;
    if (matching.Counts(truth[*best])) pairs.emplace_back(truth[*best].index, box.index);
    return true;
  };
  std::vector<const Box*> wrong;
  for (const Box& box : found) {
    if (box.score > confidence &&
        !take(box,
              [&](const TrueBox& label) { return label.index == box.index && matching.Counts(label); }) &&
        !take(box, [&](const TrueBox& label) { return label.index == box.index; }))
      wrong.push_back(&box);
  }
  for (const Box* box : wrong) {
    if (!take(*box, [&](const TrueBox& label) { return matching.Counts(label); }))
      pairs.emplace_back(kNoClass, box->index);
  }
  for (size_t i = 0; i < truth.size(); ++i) {
    if (!taken[i] && matching.Counts(truth[i])) pairs.emplace_back(truth[i].index, kNoClass);
  }
  return pairs;
}

}  // namespace assay
