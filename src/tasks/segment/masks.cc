#include "tasks/segment/segment.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "tasks/grid.h"
#include "tasks/scores.h"

namespace assay {
namespace {

std::optional<std::string> CheckIndices(const Recipe& bound, std::span<const float> values) {
  const auto limit = static_cast<float>(bound.labels.empty() ? kMostMaskClasses : bound.labels.size());
  const auto wrong = std::ranges::find_if(
      values, [&](float value) { return value < 0 || value >= limit || value != std::trunc(value); });
  if (wrong == values.end()) return std::nullopt;
  return Format(
      "'{}' holds {}, but the recipe reads it as class indices from 0 to {}: check its values and the labels",
      bound.outputs.begin()->first, *wrong, limit - 1);
}

float CutFor(Values values, double threshold) {
  return static_cast<float>(values == Values::kLogits ? std::log(threshold / (1 - threshold)) : threshold);
}

std::vector<ResizeTap> TapsAlong(const GridAxis& axis) {
  std::vector<ResizeTap> taps(axis.pixels, {.low = -1});
  for (const Neighbours& one : axis.AllNeighbours()) {
    taps[one.pixel] = {static_cast<int>(one.before), static_cast<int>(one.after), one.fraction};
  }
  return taps;
}

// Chooses classes, at cells of the grid and between them.
class Chooser {
 public:
  Chooser(std::span<const float> scores, ScoreGrid grid, Values values, float threshold)
      : scores_(scores.data()),
        grid_(grid),
        cut_(CutFor(values, threshold)),
        at_cells_(grid.height * grid.width) {
    if (values == Values::kIndices) {
      std::ranges::transform(scores, at_cells_.begin(),
                             [](float index) { return static_cast<uint8_t>(index); });
    } else if (grid.channels == 1) {
      std::ranges::transform(scores, at_cells_.begin(), [cut = cut_](float score) { return score > cut; });
    } else {
      ChooseBestAtCells();
    }
  }

  // A blend of four cells that agree has their class too. So only pixels on a boundary need their
  // scores, and no class is ever resized whole.
  void ChooseRow(const Neighbours& row, std::span<const Neighbours> columns, uint8_t* out) const {
    const uint8_t* upper = &at_cells_[row.before * grid_.width];
    const uint8_t* lower = &at_cells_[row.after * grid_.width];
    for (const Neighbours& column : columns) {
      const uint8_t corner = upper[column.before];
      const bool agreed =
          corner == upper[column.after] && corner == lower[column.before] && corner == lower[column.after];
      out[column.pixel] = agreed ? corner : ChooseBetween(row, column);
    }
  }

 private:
  void ChooseBestAtCells() {
    std::vector<float> best(grid_.width);
    std::vector<int> chosen(grid_.width);
    for (int64_t y = 0; y < grid_.height; ++y) {
      std::ranges::fill(best, -INFINITY);
      for (int channel = 0; channel < grid_.channels; ++channel) {
        const float* row = scores_ + y * grid_.width * grid_.cell_step + channel * grid_.channel_step;
        for (int64_t x = 0; x < grid_.width; ++x) {
          const float score = row[x * grid_.cell_step];
          chosen[x] = score > best[x] ? channel : chosen[x];
          best[x] = std::max(best[x], score);
        }
      }
      std::ranges::copy(chosen, &at_cells_[y * grid_.width]);
    }
  }

  uint8_t ChooseBetween(const Neighbours& row, const Neighbours& column) const {
    const auto blend = [&](int channel) {
      const auto across = [&](int64_t y) {
        const float* cells = scores_ + y * grid_.width * grid_.cell_step + channel * grid_.channel_step;
        return (1 - column.fraction) * cells[column.before * grid_.cell_step] +
               column.fraction * cells[column.after * grid_.cell_step];
      };
      return (1 - row.fraction) * across(row.before) + row.fraction * across(row.after);
    };
    float best = blend(0);
    if (grid_.channels == 1) return best > cut_ ? 1 : 0;
    int chosen = 0;
    for (int channel = 1; channel < grid_.channels; ++channel) {
      const float score = blend(channel);
      if (score > best) chosen = channel;
      best = std::max(best, score);
    }
    return static_cast<uint8_t>(chosen);
  }

  const float* scores_;
  ScoreGrid grid_;
  float cut_;  // The threshold, in the scores' own terms.
  std::vector<uint8_t> at_cells_;
};

}  // namespace

void CheckSegmenterShape(const Recipe& recipe, const TensorInfo& output) {
  const OutputRecipe& settings = recipe.outputs.at(output.name);
  const Shape& shape = output.shape;
  if ((shape.size() != 3 && shape.size() != 4) || std::ranges::count(shape, 0) > 0) {
    ThrowInvalid(
        "output '{}' is {}, but a segmenter gives [batch, classes, height, width]; is the task right?",
        output.name, ToString(shape));
  }
  if (std::count(shape.begin() + 1, shape.end(), kOpen) > 0) return;

  const ScoreGrid grid = GridOf(shape, settings.layout);
  RequireGridLayout(recipe, output, "mask");
  if (std::max(grid.channels, std::ssize(recipe.labels)) > kMostMaskClasses) {
    ThrowInvalid(
        "output '{}' is {}, with {}; a mask holds at most {} classes: set task = \"tensor\" for the raw "
        "scores",
        output.name, ToString(shape),
        grid.channels > kMostMaskClasses ? Format("{} classes", grid.channels)
                                         : Format("{} labels", recipe.labels.size()),
        kMostMaskClasses);
  }
  if (settings.values == Values::kIndices) {
    if (grid.channels == 1) return;
    ThrowInvalid("output '{}' is {}, but class indices have one channel: set values = \"logits\"",
                 output.name, ToString(shape));
  }
  if (grid.channels == 1 && (output.type == DataType::kInt64 || output.type == DataType::kInt32)) {
    ThrowInvalid(R"(output '{}' holds {}, not scores; set values = "indices" for it)", output.name,
                 NameOf(output.type));
  }
  if (grid.channels == 1 && recipe.labels.size() == 2) return;
  RequireLabelCount(recipe, output, grid.channels);
}

Mask DecodeMask(const Recipe& bound, const Tensor& scores, const Transform& transform,
                std::optional<float> threshold) {
  const OutputRecipe& output = bound.outputs.begin()->second;
  const std::span<const float> values = scores.values<float>();
  const ScoreGrid grid = GridOf(scores.shape(), output.layout);
  const bool indices = output.values == Values::kIndices;
  int64_t classes = std::max(grid.channels, std::ssize(bound.labels));
  if (indices) {
    if (const auto problem = CheckIndices(bound, values)) ThrowInvalid("{}", *problem);
    classes = std::max(classes, static_cast<int64_t>(RangeOf(values).greatest) + 1);
  }

  Mask mask = {.width = transform.picture_width,
               .height = transform.picture_height,
               .class_count = std::max(2, static_cast<int>(classes))};
  mask.classes.resize(static_cast<size_t>(mask.width) * mask.height);
  const Chooser chooser(values, grid, output.values, threshold.value_or(output.threshold));
  const std::vector<Neighbours> columns = AxisAcross(transform, grid).AllNeighbours(indices);
  for (const Neighbours& row : AxisDown(transform, grid).AllNeighbours(indices)) {
    chooser.ChooseRow(row, columns, &mask.classes[static_cast<size_t>(row.pixel) * mask.width]);
  }
  return mask;
}

MaskChoice DescribeMask(const Recipe& bound, const Shape& shape, const Transform& transform,
                        std::optional<float> threshold) {
  const OutputRecipe& output = bound.outputs.begin()->second;
  const ScoreGrid grid = GridOf(shape, output.layout);
  return {.classes = static_cast<int>(grid.channels),
          .grid_width = static_cast<int>(grid.width),
          .class_step = grid.channel_step,
          .cell_step = grid.cell_step,
          .cut = CutFor(output.values, threshold.value_or(output.threshold)),
          .rows = TapsAlong(AxisDown(transform, grid)),
          .columns = TapsAlong(AxisAcross(transform, grid))};
}

std::optional<std::string> CheckSegmenterValues(const Recipe& bound, const Tensor& scores) {
  const auto& [name, output] = *bound.outputs.begin();
  const std::span<const float> values = scores.values<float>();
  if (output.values == Values::kIndices) return CheckIndices(bound, values);
  const Range range = RangeOf(values);
  if (output.values == Values::kProbabilities) return CheckProbabilities(name, range);

  // With several classes, the best one is the same either way. With one, a narrow range is not
  // enough to tell, for an untrained network has it too; a sigmoid also crowds against its ends.
  if (GridOf(scores.shape(), output.layout).channels > 1 || range.least < 0 || range.greatest > 1)
    return std::nullopt;
  constexpr float kNear = 1e-3F;
  const auto is_near_an_end = [](float value) {
    return (value > 0 && value < kNear) || (value > 1 - kNear && value < 1);
  };
  if (std::ranges::count_if(values, is_near_an_end) * 4 <= std::ssize(values)) return std::nullopt;
  return Format(
      R"(the scores in '{}' lie between 0 and 1 and crowd at the ends, as a sigmoid's do, but the recipe reads them as logits; set values = "probabilities")",
      name);
}

}  // namespace assay
