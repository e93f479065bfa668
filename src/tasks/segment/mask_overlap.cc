#include "tasks/segment/segment.h"

#include <array>

namespace assay {

MaskOverlap::MaskOverlap(const Mask& truth, const Mask& found) {
  std::array<int64_t, 256> shared{};
  std::array<int64_t, 256> sizes{};
  for (size_t i = 0; i < truth.classes.size(); ++i) {
    if (truth.classes[i] >= found.class_count || (truth.classes[i] | found.classes[i]) == 0) continue;
    ++sizes[truth.classes[i]];
    ++sizes[found.classes[i]];
    if (truth.classes[i] == found.classes[i]) ++shared[truth.classes[i]];
  }
  for (int index = 1; index < found.class_count; ++index) {
    if (sizes[index] > 0)
      dice_[index] = 2 * static_cast<double>(shared[index]) / static_cast<double>(sizes[index]);
  }
}

double MaskOverlap::Dice() const {
  double mean = dice_.empty() ? 1 : 0;
  for (const auto& [index, dice] : dice_) mean += dice / static_cast<double>(dice_.size());
  return mean;
}

double MaskOverlap::Iou() const {
  double mean = dice_.empty() ? 1 : 0;
  for (const auto& [index, dice] : dice_) mean += dice / (2 - dice) / static_cast<double>(dice_.size());
  return mean;
}

}  // namespace assay
