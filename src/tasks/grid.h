// An output that covers the whole input at any resolution, and where the picture's pixels lie in it.
#pragma once

#include <optional>
#include <vector>

#include "preprocess/placement.h"
#include "tasks/recipe.h"

namespace assay {

inline constexpr int kMostMaskClasses = 256;  // A mask has a byte for each pixel.

// One sample's values, in either layout.
struct ScoreGrid {
  int64_t channels = 1;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channel_step = 1;
  int64_t cell_step = 1;
};

// A shape of [batch, height, width] has one channel.
ScoreGrid GridOf(const Shape& shape, PictureLayout layout);

// Throws if the output has the input's proportions only in the other layout. `what` is its name in the
// message.
void RequireGridLayout(const Recipe& recipe, const TensorInfo& output, std::string_view what);

// The two cells on either side of a pixel's centre, along one axis.
struct Neighbours {
  int pixel = 0;
  int64_t before = 0;
  int64_t after = 0;
  float fraction = 0;
};

struct GridAxis {
  int pixels = 0;  // Of the picture.
  Extent extent;
  int network = 0;
  int64_t cells = 0;

  // Returns how many cells lie before the pixel's centre, or nothing if a crop hid it from the network.
  std::optional<double> PositionOf(int pixel) const;
  // The cells outside these hold only padding, and are never used.
  int64_t FirstCell() const;
  int64_t LastCell() const;

  // Both leave out the pixels that were cropped.
  std::vector<Neighbours> NeighboursOf(int first, int end, bool nearest = false) const;
  std::vector<Neighbours> AllNeighbours(bool nearest = false) const {
    return NeighboursOf(0, pixels, nearest);
  }
};

GridAxis AxisAcross(const Transform& transform, const ScoreGrid& grid);
GridAxis AxisDown(const Transform& transform, const ScoreGrid& grid);

}  // namespace assay
