// A Kalman filter for a box whose centre, width and height each change at a steady rate.
//
// The four do not affect each other, so the 8x8 filter is four of 2x2. All noise is in proportion to the
// box's size, so the filter acts alike at any resolution.
#pragma once

#include <array>

namespace assay {

class BoxFilter {
 public:
  // Boxes are left, top, right and bottom, and have an area.
  explicit BoxFilter(const std::array<float, 4>& first);

  // Moves one frame on.
  void Predict();
  void Correct(const std::array<float, 4>& seen);
  // For an object that is out of sight, whose box would otherwise shrink to nothing or grow without end.
  void HoldSize();

  std::array<double, 4> xyxy() const;

 private:
  struct Coordinate {
    double value = 0;
    double rate = 0;
    double value_variance = 0;
    double covariance = 0;
    double rate_variance = 0;
  };

  std::array<Coordinate, 4> coordinates_;  // The centre's x and y, the width and the height.
  std::array<double, 2> scale_{};          // The width and height last seen.
};

}  // namespace assay
