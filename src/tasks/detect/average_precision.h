// COCO's mAP: overlaps from 0.5 to 0.95, and 101 recalls.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "assay/result.h"
#include "datasets/data_set.h"
#include "tasks/class_tally.h"

namespace assay {

// How results are matched with labels: by their boxes, their masks or their key points.
struct Matching {
  std::string metric;  // "mask_map"
  std::function<double(const Box&, const TrueBox&)> overlap;
  int most_of_a_class = 100;  // Only that many of a picture's results count.
  // If set, it tells the labels that, like a crowd, are neither right to find nor wrong to miss.
  bool (*is_ignored)(const TrueBox&) = nullptr;

  bool Counts(const TrueBox& box) const {
    return !box.is_crowd && (is_ignored == nullptr || !is_ignored(box));
  }
};

class AveragePrecision {
 public:
  static constexpr int kThresholds = 10;

  AveragePrecision() = default;
  // Of one picture. `found` are best first.
  AveragePrecision(std::span<const Box> found, std::span<const TrueBox> truth, const Matching& matching);

  void Add(const AveragePrecision& other);

  // For each class that has true boxes, the mean over the lowest few thresholds.
  std::map<int, double> ByClass(int thresholds = kThresholds) const;
  // Each class's results, right or wrong at the lowest threshold.
  std::map<int, ClassGuesses> Guesses() const;

 private:
  enum class Match : uint8_t { kNone, kTrue, kIgnored };
  struct Found {
    float score = 0;
    std::array<Match, kThresholds> matches{};
  };
  struct Class {
    std::vector<Found> found;
    int truths = 0;
  };

  static double AtThreshold(const Class& sorted, int threshold);

  std::map<int, Class> classes_;
};

}  // namespace assay
