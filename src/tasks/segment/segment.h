// The segment task: one output with a score for each class at each place, which covers the whole input at any
// resolution. An output of [batch, height, width] has one channel.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "assay/result.h"
#include "base/picture_work.h"
#include "tasks/recipe.h"
#include "tasks/scoring.h"

namespace assay {

TaskParts SegmentTask();
std::shared_ptr<const TaskScorer> NewSegmentScorer();

// The recipe's input must have its size.
void CheckSegmenterShape(const Recipe& recipe, const TensorInfo& output);

// Cuts the padding away, resizes the scores bilinearly to the picture's size, and only then picks
// each pixel's class. Pixels that a crop kept from the network are class 0. `scores` are finite
// floats. `threshold`, if set, replaces the recipe's.
Mask DecodeMask(const Recipe& bound, const Tensor& scores, const Transform& transform,
                std::optional<float> threshold);

// Describes DecodeMask's work for a device to do, on scores of that shape.
MaskChoice DescribeMask(const Recipe& bound, const Shape& shape, const Transform& transform,
                        std::optional<float> threshold);

std::optional<std::string> CheckSegmenterValues(const Recipe& bound, const Tensor& scores);

class MaskOverlap {
 public:
  // The masks have one size. Pixels whose true class is beyond `found.class_count` are ignored.
  MaskOverlap(const Mask& truth, const Mask& found);

  // The foreground classes that either side has.
  const std::map<int, double>& dice_by_class() const { return dice_; }
  // Means over those classes, or 1 if there are none.
  double Dice() const;
  double Iou() const;

 private:
  std::map<int, double> dice_;
};

}  // namespace assay
