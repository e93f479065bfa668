#include "tasks/detect/average_precision.h"

#include <algorithm>

namespace assay {

double OverlapOf(const std::array<float, 4>& a, const std::array<float, 4>& b, bool is_crowd) {
  const auto area = [](const std::array<float, 4>& box) {
    return std::max(0.0, double{box[2]} - box[0]) * std::max(0.0, double{box[3]} - box[1]);
  };
  const double shared =
      area({std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
  return shared > 0 ? shared / (is_crowd ? area(a) : area(a) + area(b) - shared) : 0;
}

void AveragePrecision::Add(std::span<const Box> found, std::span<const TrueBox> truth) {
  constexpr int kMostOfAClass = 100;
  for (const TrueBox& box : truth) classes_[box.index].truths += box.is_crowd ? 0 : 1;
  std::vector<std::array<bool, kThresholds>> taken(truth.size());
  std::map<int, int> counts;
  for (const Box& box : found) {
    if (++counts[box.index] > kMostOfAClass) continue;
    Found& own = classes_[box.index].found.emplace_back(box.score);
    for (int threshold = 0; threshold < kThresholds; ++threshold) {
      const double least = 0.5 + (0.05 * threshold);
      std::optional<std::pair<double, size_t>> best;
      for (size_t i = 0; i < truth.size(); ++i) {
        if (truth[i].index != box.index || taken[i][threshold]) continue;
        const double overlap = OverlapOf(box.xyxy, truth[i].xyxy, truth[i].is_crowd);
        if (overlap >= least && truth[i].is_crowd) own.matches[threshold] = Match::kCrowd;
        if (overlap >= least && !truth[i].is_crowd)
          best = std::max(best, std::optional(std::pair(overlap, i)));
      }
      if (!best) continue;
      taken[best->second][threshold] = true;
      own.matches[threshold] = Match::kTrue;
    }
  }
}

double AveragePrecision::AtThreshold(const Class& sorted, int threshold) {
  std::vector<double> precisions;  // At each true box, in order.
  for (int counted = 0; const Found& found : sorted.found) {
    if (found.matches[threshold] != Match::kCrowd) ++counted;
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

}  // namespace assay
