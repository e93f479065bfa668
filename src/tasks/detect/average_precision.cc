#include "tasks/detect/average_precision.h"

#include <algorithm>
#include <tuple>

namespace assay {

AveragePrecision::AveragePrecision(std::span<const Box> found, std::span<const TrueBox> truth,
                                   const Matching& matching) {
  for (const TrueBox& box : truth) classes_[box.index].truths += matching.Counts(box) ? 1 : 0;
  std::vector<std::array<bool, kThresholds>> taken(truth.size());
  std::vector<double> overlaps(truth.size());
  std::map<int, int> counts;
  for (const Box& box : found) {
    if (++counts[box.index] > matching.most_of_a_class) continue;
    Found& own = classes_[box.index].found.emplace_back(box.score);
    for (size_t i = 0; i < truth.size(); ++i)
      overlaps[i] = truth[i].index == box.index ? matching.overlap(box, truth[i]) : 0;
    for (int threshold = 0; threshold < kThresholds; ++threshold) {
      const double least =
          0.5 + (threshold * ((0.95 - 0.5) / (kThresholds - 1)));  // As NumPy's linspace has it.
      std::optional<std::tuple<bool, double, size_t>>
          best;  // A label that counts goes before one that does not.
      for (size_t i = 0; i < truth.size(); ++i) {
        if (overlaps[i] >= least && (truth[i].is_crowd || !taken[i][threshold]))
          best = std::max(best, std::optional(std::tuple(matching.Counts(truth[i]), overlaps[i], i)));
      }
      if (!best) continue;
      taken[std::get<size_t>(*best)][threshold] = true;
      own.matches[threshold] = std::get<bool>(*best) ? Match::kTrue : Match::kIgnored;
    }
  }
}

void AveragePrecision::Add(const AveragePrecision& other) {
  for (const auto& [index, theirs] : other.classes_) {
    Class& own = classes_[index];
    own.truths += theirs.truths;
    own.found.insert(own.found.end(), theirs.found.begin(), theirs.found.end());
  }
}

double AveragePrecision::AtThreshold(const Class& sorted, int threshold) {
  std::vector<double> precisions;  // At each true box, in order.
  for (int counted = 0; const Found& found : sorted.found) {
    if (found.matches[threshold] != Match::kIgnored) ++counted;
    if (found.matches[threshold] == Match::kTrue)
      precisions.push_back(static_cast<double>(precisions.size() + 1) / counted);
  }
  for (size_t i = precisions.size(); i-- > 1;) precisions[i - 1] = std::max(precisions[i - 1], precisions[i]);
  double sum = 0;
  size_t reached = 0;
  for (int step = 0; step <= 100; ++step) {
    // A product, as NumPy's linspace has it: 70 * 0.01 is above a recall of 7 in 10.
    while (reached < precisions.size() && static_cast<double>(reached + 1) / sorted.truths < step * 0.01)
      ++reached;
    if (reached < precisions.size()) sum += precisions[reached];
  }
  return sum / 101;
}

std::map<int, double> AveragePrecision::ByClass(int thresholds) const {
  std::map<int, double> means;
  for (const auto& [index, kept] : classes_) {
    if (kept.truths == 0) continue;
    Class sorted = kept;
    std::ranges::stable_sort(sorted.found, std::greater(), &Found::score);
    for (int threshold = 0; threshold < thresholds; ++threshold)
      means[index] += AtThreshold(sorted, threshold) / thresholds;
  }
  return means;
}

std::map<int, ClassGuesses> AveragePrecision::Guesses() const {
  std::map<int, ClassGuesses> all;
  for (const auto& [index, kept] : classes_) {
    ClassGuesses& own = all[index] = {.labels = kept.truths};
    for (const auto& [score, matches] : kept.found) {
      if (matches[0] != Match::kIgnored) own.guesses.push_back({score, matches[0] == Match::kTrue});
    }
  }
  return all;
}

}  // namespace assay
