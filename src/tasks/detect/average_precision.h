// COCO's mAP: overlaps from 0.5 to 0.95, 101 recalls, and a class's best 100 boxes in each picture.
#pragma once

#include <map>
#include <span>

#include "assay/result.h"
#include "datasets/data_set.h"

namespace assay {

// Intersection over union; or for a crowd, over the first's area.
double OverlapOf(const std::array<float, 4>& a, const std::array<float, 4>& b, bool is_crowd = false);

class AveragePrecision {
 public:
  static constexpr int kThresholds = 10;

  // One picture. `found` are best first.
  void Add(std::span<const Box> found, std::span<const TrueBox> truth);

  // For each class that has true boxes, the mean over the lowest few thresholds.
  std::map<int, double> ByClass(int thresholds = kThresholds) const;

 private:
  enum class Match : uint8_t { kNone, kTrue, kCrowd };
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
