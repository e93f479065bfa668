#include "tasks/tiles.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "media/pixels.h"
#include "media/run_lengths.h"
#include "tasks/geometry.h"

namespace assay {
namespace {

// One tile's pixels along one axis.
struct TileSpan {
  int first = 0;
  int length = 0;
  int own_first = 0;  // From here to `own_end`, its middle is nearer than its neighbours'.
  int own_end = 0;
};

struct Tile {
  std::array<TileSpan, 2> spans;  // Across, and then down.
  int level = 0;                  // How often its size was doubled.
};

// Spreads the tiles evenly, so that they overlap by that share or more.
std::vector<TileSpan> SpansAlong(int side, double length, double overlap) {
  if (length >= side) return {{0, side, 0, side}};
  const int whole = std::max(1, static_cast<int>(length));
  const auto steps = static_cast<int64_t>(std::ceil((side - whole) / (whole * (1 - overlap))));
  std::vector<TileSpan> spans;
  for (int64_t i = 0; i <= steps; ++i) {
    TileSpan span = {static_cast<int>(i * (side - whole) / steps), whole, 0, side};
    if (i > 0) span.own_first = spans.back().own_end = (spans.back().first + whole + span.first) / 2;
    spans.push_back(span);
  }
  return spans;
}

std::vector<Tile> LayTiles(PictureView picture, Size network, Tiling tiling, bool has_levels) {
  constexpr int kLeastSize = 32;
  if (!(tiling.overlap >= 0 && tiling.overlap <= 0.75F))
    ThrowInvalid("the tiles' overlap must be from 0 to 0.75, not {}", tiling.overlap);
  if (tiling.size != 0 && tiling.size < kLeastSize)
    ThrowInvalid("a tile must be at least {} pixels long, not {}", kLeastSize, tiling.size);
  double scale =
      tiling.size == 0 ? 1 : static_cast<double>(tiling.size) / std::max(network.width, network.height);
  std::vector<Tile> tiles;
  for (int level = 0;; ++level, scale *= 2) {
    const std::vector<TileSpan> columns = SpansAlong(picture.width, scale * network.width, tiling.overlap);
    const std::vector<TileSpan> rows = SpansAlong(picture.height, scale * network.height, tiling.overlap);
    if (const size_t count = columns.size() * rows.size(); count > kMostTiles)
      ThrowInvalid(
          "the picture would make {} tiles, and {} is the limit: choose larger tiles, or less overlap", count,
          kMostTiles);
    for (const TileSpan& row : rows) {
      for (const TileSpan& column : columns) tiles.push_back({{column, row}, level});
    }
    if (!has_levels || columns.size() * rows.size() == 1) return tiles;
  }
}

PictureView ViewOfTile(PictureView picture, const Tile& tile) {
  const auto& [column, row] = tile.spans;
  return {picture.data + (row.first * picture.row_stride) +
              (ptrdiff_t{column.first} * ChannelCount(picture.format)),
          column.length, row.length, picture.row_stride, picture.format};
}

// Whether the box reaches an edge of the tile that is not the picture's own.
bool IsCutByTile(const Box& box, const Tile& tile, PictureView picture) {
  for (size_t axis = 0; axis < 2; ++axis) {
    const TileSpan& span = tile.spans[axis];
    const auto length = static_cast<float>(span.length);
    const float margin = length / 100;
    if (span.first > 0 && box.xyxy[axis] < margin) return true;
    if (span.first + span.length < (axis == 0 ? picture.width : picture.height) &&
        box.xyxy[2 + axis] > length - margin)
      return true;
  }
  return false;
}

// Whether the box is so small that a tile of the level before saw it whole, and in more detail.
bool IsLeftToFinerTiles(const Box& box, const Tile& tile, float overlap) {
  const auto fits = [&](size_t axis) {
    return box.xyxy[2 + axis] - box.xyxy[axis] <
           (overlap - 0.05F) * static_cast<float>(tile.spans[axis].length) / 2;
  };
  return tile.level > 0 && fits(0) && fits(1);
}

Box MovedIntoPicture(Box box, const Tile& tile, PictureView picture) {
  const Point corner = {static_cast<float>(tile.spans[0].first), static_cast<float>(tile.spans[1].first)};
  for (size_t i = 0; i < box.xyxy.size(); ++i) box.xyxy[i] += corner[i % 2];
  for (Keypoint& point : box.keypoints) point = {point.x + corner[0], point.y + corner[1], point.score};
  if (box.rotated)
    std::tie(box.rotated->x, box.rotated->y) =
        std::pair(box.rotated->x + corner[0], box.rotated->y + corner[1]);
  if (!box.mask.runs.empty())
    box.mask = PlacedAt(box.mask, tile.spans[0].first, tile.spans[1].first, picture.width, picture.height);
  return box;
}

struct TileBox {
  Box box;
  size_t tile = 0;
};

// Each tile has suppressed its own boxes already, so a box gives way only to a better one of another tile.
std::vector<Box> MergeTileBoxes(std::vector<TileBox> found) {
  constexpr double kSameObject = 0.5;
  std::ranges::stable_sort(found, std::greater(), [](const TileBox& one) { return one.box.score; });
  std::map<int, std::vector<const TileBox*>> kept;
  std::vector<Box> boxes;
  for (const TileBox& one : found) {
    const auto repeats = [&](const TileBox* better) {
      return better->tile != one.tile && OverlapOf(better->box, one.box) > kSameObject;
    };
    if (std::ranges::any_of(kept[one.box.index], repeats)) continue;
    kept[one.box.index].push_back(&one);
    boxes.push_back(one.box);
  }
  return boxes;
}

void PasteTileMask(const Mask& own, const Tile& tile, PictureView picture, Mask& mask) {
  const auto& [column, row] = tile.spans;
  mask.width = picture.width;
  mask.height = picture.height;
  mask.class_count = std::max(mask.class_count, own.class_count);
  mask.classes.resize(static_cast<size_t>(mask.width) * mask.height);
  for (int64_t y = row.own_first; y < row.own_end; ++y) {
    std::copy_n(&own.classes[((y - row.first) * own.width) + column.own_first - column.first],
                column.own_end - column.own_first, &mask.classes[(y * mask.width) + column.own_first]);
  }
}

Result RunPictureInTiles(const Recipe& bound, PictureView picture, RunOptions options, int batch,
                         const RunTiles& run) {
  const TaskTraits traits = TraitsOf(bound.task);
  ValidateView(picture);
  const Tiling tiling = std::exchange(options.tiling, std::nullopt).value_or(Tiling());
  const std::vector<Tile> tiles = LayTiles(picture, InputSize(bound), tiling, traits.has_boxes);
  Result whole = {.task = bound.task,
                  .transform = {picture.width, picture.height, picture.width, picture.height}};
  std::vector<TileBox> found;
  for (size_t index = 0; index < tiles.size();) {
    std::vector<PictureView> views;
    for (size_t i = index; i < std::min(index + batch, tiles.size()); ++i)
      views.push_back(ViewOfTile(picture, tiles[i]));
    for (Result& result : run(views, options)) {
      const Tile& tile = tiles[index++];
      if (traits.has_mask) PasteTileMask(result.mask, tile, picture, whole.mask);
      for (Box& box : result.boxes) {
        if (!IsCutByTile(box, tile, picture) && !IsLeftToFinerTiles(box, tile, tiling.overlap))
          found.push_back({MovedIntoPicture(std::move(box), tile, picture), index});
      }
    }
  }
  whole.boxes = MergeTileBoxes(std::move(found));
  return whole;
}

}  // namespace

std::vector<Result> RunInTiles(const Recipe& bound, std::span<const PictureView> pictures,
                               const RunOptions& options, int batch, const RunTiles& run) {
  const TaskTraits traits = TraitsOf(bound.task);
  if (!traits.has_boxes && !traits.has_mask)
    ThrowInvalid(
        "only boxes and masks can be joined from tiles, and the engine's task is {}: run it without tiles",
        NameOf(bound.task));
  std::vector<Result> results;
  for (const PictureView& picture : pictures)
    results.push_back(RunPictureInTiles(bound, picture, options, batch, run));
  return results;
}

}  // namespace assay
