// Dice and IoU of one picture.
#pragma once

#include <map>

#include "assay/result.h"

namespace assay {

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
