#include "tasks/grid.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace assay {
namespace {

// Whether the grid has the input's proportions, give or take the cells that strides and unpadded
// convolutions lose.
bool HasProportions(const ScoreGrid& grid, Size input) {
  const double stretch =
      static_cast<double>(grid.height * input.width) / static_cast<double>(grid.width * input.height);
  return stretch > 0.8 && stretch < 1.25;
}

}  // namespace

ScoreGrid GridOf(const Shape& shape, PictureLayout layout) {
  if (shape.size() == 3) return {.height = shape[1], .width = shape[2]};
  if (layout == PictureLayout::kNhwc)
    return {.channels = shape[3], .height = shape[1], .width = shape[2], .cell_step = shape[3]};
  return {.channels = shape[1], .height = shape[2], .width = shape[3], .channel_step = shape[2] * shape[3]};
}

void RequireGridLayout(const Recipe& recipe, const TensorInfo& output, std::string_view what) {
  const PictureLayout layout = recipe.outputs.at(output.name).layout;
  const PictureLayout other = layout == PictureLayout::kNchw ? PictureLayout::kNhwc : PictureLayout::kNchw;
  const ScoreGrid grid = GridOf(output.shape, layout);
  const Size input = InputSize(recipe);
  if (HasProportions(grid, input) || !HasProportions(GridOf(output.shape, other), input)) return;
  ThrowInvalid(
      R"(output '{}' is {}: as {}, that is a {}x{} {} for a {}x{} input; set layout = "{}" for the output)",
      output.name, ToString(output.shape), WordFor(layout), grid.height, grid.width, what, input.height,
      input.width, WordFor(other));
}

std::optional<double> GridAxis::PositionOf(int pixel) const {
  const double in_network =
      (pixel + 0.5) * static_cast<double>(extent.length) / pixels + static_cast<double>(extent.offset);
  if (in_network < 0 || in_network >= network) return std::nullopt;
  return in_network * static_cast<double>(cells) / network;
}

int64_t GridAxis::FirstCell() const { return std::max<int64_t>(extent.offset, 0) * cells / network; }

int64_t GridAxis::LastCell() const {
  return (std::min<int64_t>(extent.offset + extent.length, network) * cells - 1) / network;
}

std::vector<Neighbours> GridAxis::NeighboursOf(int first, int end, bool nearest) const {
  const auto least = static_cast<double>(FirstCell());
  const auto greatest = static_cast<double>(LastCell());
  std::vector<Neighbours> all;
  for (int pixel = first; pixel < end; ++pixel) {
    const std::optional<double> in_grid = PositionOf(pixel);
    if (!in_grid) continue;
    const double position = std::clamp(nearest ? std::floor(*in_grid) : *in_grid - 0.5, least, greatest);
    const auto before = static_cast<int64_t>(position);
    const auto fraction = static_cast<float>(position - static_cast<double>(before));
    all.push_back({.pixel = pixel,
                   .before = before,
                   .after = fraction > 0 ? before + 1 : before,
                   .fraction = fraction});
  }
  return all;
}

GridAxis AxisAcross(const Transform& transform, const ScoreGrid& grid) {
  return {transform.picture_width, ExtentAcross(transform), transform.network_width, grid.width};
}

GridAxis AxisDown(const Transform& transform, const ScoreGrid& grid) {
  return {transform.picture_height, ExtentDown(transform), transform.network_height, grid.height};
}

}  // namespace assay
