// Dice and IoU of one picture, and reading the mask that is its truth.
#pragma once

#include <filesystem>
#include <map>

#include "assay/result.h"

namespace assay {

class MaskOverlap {
 public:
  // Of one size. A true class beyond `found`'s marks pixels that do not count.
  MaskOverlap(const Mask& truth, const Mask& found);

  // The foreground classes that either side has.
  const std::map<int, double>& dice_by_class() const { return dice_; }
  // Means over those, or 1 if there are none.
  double Dice() const;
  double Iou() const;

 private:
  std::map<int, double> dice_;
};

// Grey levels or palette indices. With two classes, any value but 0 is foreground. With more, 255 is ignored.
Mask ReadMask(const std::filesystem::path& path, int class_count);

}  // namespace assay
