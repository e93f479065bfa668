#include <algorithm>
#include <cmath>
#include <ranges>

#include "media/run_lengths.h"
#include "tasks/detect/draw.h"
#include "tasks/instances/instances.h"

namespace assay {
namespace {

// One object's logits, in the cells that its box reaches.
class ObjectLogits {
 public:
  ObjectLogits(std::span<const float> prototypes, const ScoreGrid& grid, std::span<const float> coefficients,
               std::span<const Neighbours> columns, std::span<const Neighbours> rows)
      : left_(columns.front().before),
        top_(rows.front().before),
        width_(columns.back().after + 1 - left_),
        values_(width_ * (rows.back().after + 1 - top_)) {
    for (int64_t y = 0; y * width_ < std::ssize(values_); ++y) {
      float* row = &values_[y * width_];
      const float* cells = &prototypes[(((top_ + y) * grid.width) + left_) * grid.cell_step];
      for (const float coefficient : coefficients) {
        for (int64_t x = 0; x < width_; ++x) row[x] += coefficient * cells[x * grid.cell_step];
        cells += grid.channel_step;
      }
    }
  }

  float At(int64_t grid_row, const Neighbours& column) const {
    const float* row = &values_[(grid_row - top_) * width_];
    return ((1 - column.fraction) * row[column.before - left_]) +
           (column.fraction * row[column.after - left_]);
  }

 private:
  int64_t left_;
  int64_t top_;
  int64_t width_;
  std::vector<float> values_;
};

// Returns the rows in groups that lie between the same two rows of cells.
std::vector<std::span<const Neighbours>> BandsOf(std::span<const Neighbours> rows) {
  std::vector<std::span<const Neighbours>> bands;
  while (!rows.empty()) {
    const auto end = std::ranges::upper_bound(rows, rows[0].before, {}, &Neighbours::before);
    rows = rows.subspan(bands.emplace_back(rows.begin(), end).size());
  }
  return bands;
}

}  // namespace

InstanceMask DecodeInstanceMask(std::span<const float> prototypes, const ScoreGrid& grid,
                                const Detection& detection, const Transform& transform) {
  const auto edge = [&](size_t side) { return static_cast<int>(std::ceil(detection.box.xyxy[side])); };
  const std::vector<Neighbours> columns = AxisAcross(transform, grid).NeighboursOf(edge(0), edge(2));
  const std::vector<Neighbours> rows = AxisDown(transform, grid).NeighboursOf(edge(1), edge(3));
  std::vector<PixelRun> runs;
  if (columns.empty() || rows.empty())
    return MaskOfRuns(runs, transform.picture_width, transform.picture_height);

  const ObjectLogits logits(prototypes, grid, detection.extras, columns, rows);
  const std::vector<std::span<const Neighbours>> bands = BandsOf(rows);
  for (const Neighbours& column : columns) {
    const int64_t top = int64_t{column.pixel} * transform.picture_height;
    for (const std::span<const Neighbours> band : bands) {
      const float above = logits.At(band[0].before, column);
      const float below = logits.At(band.back().after, column);
      if (above <= 0 && below <= 0) continue;
      // Within a band the logit is linear, so its sign changes once at most.
      const auto is_as_above = [&](const Neighbours& row) {
        return (((1 - row.fraction) * above) + (row.fraction * below) > 0) == (above > 0);
      };
      const auto turn =
          above > 0 && below > 0
              ? band.size()
              : static_cast<size_t>(std::ranges::partition_point(band, is_as_above) - band.begin());
      const std::span<const Neighbours> inside = above > 0 ? band.first(turn) : band.subspan(turn);
      if (inside.empty()) continue;
      if (runs.empty() || runs.back().end != top + inside[0].pixel) runs.push_back({top + inside[0].pixel});
      runs.back().end = top + inside.back().pixel + 1;
    }
  }
  return MaskOfRuns(runs, transform.picture_width, transform.picture_height);
}

void DrawInstanceMasks(std::span<const Box> boxes, Picture& picture) {
  constexpr int kTint = 115;
  boxes = boxes.first(std::min<size_t>(boxes.size(), UINT16_MAX));
  if (boxes.empty()) return;
  // The best object at each pixel, counted from 1, in columns as the runs are.
  const int64_t height = picture.height;
  std::vector<uint16_t> owners(height * picture.width);
  std::vector<Rgb> colors(boxes.size() + 1);
  for (size_t number = boxes.size(); const Box& box : std::views::reverse(boxes)) {
    if (!box.mask.runs.empty()) RequireSameSize("mask", box.mask.width, box.mask.height, picture);
    for (const auto& [first, end] : ObjectRuns(box.mask))
      std::fill(owners.begin() + first, owners.begin() + end, static_cast<uint16_t>(number));
    colors[number--] = ColorOf(box);
  }
  for (int x = 0; x < picture.width; ++x) {
    const uint16_t* at = &owners[x * height];
    for (int y = 0; y < height; ++y, ++at) {
      if (*at == 0) continue;
      const bool is_edge = (y > 0 && at[-1] != *at) || (y + 1 < height && at[1] != *at) ||
                           (x > 0 && at[-height] != *at) || (x + 1 < picture.width && at[height] != *at);
      Blend(colors[*at], is_edge ? 255 : kTint, PixelAt(picture, x, y));
    }
  }
}

}  // namespace assay
