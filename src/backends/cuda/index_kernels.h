// Our kernels for the steps that read or make indices and positions, and for running sums. See
// step_kernels.h.
#pragma once

#include "backends/cuda/functions.h"

namespace assay::cuda {

// A kernel cannot throw, so an index outside its axis gives NaN.
struct GatherKernel {
  static constexpr int kLanes = 1;

  Axes axes;
  Operand output;
  Operand data;
  Operand indices[2];
  IndexedAxis indexed[2];  // The second has length 0 if only one axis is indexed.

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    int64_t at[4] = {};
    axes.Locate(index, {&output, &data, &indices[0], &indices[1]}, at);
    for (int i = 0; i < 2 && indexed[i].length > 0; ++i) {
      const float place = indices[i].Load(at[2 + i]);
      const auto length = static_cast<float>(indexed[i].length);
      const bool is_inside = place >= -length && place < length;
      if (!is_inside) return output.Store(at[0], NAN);
      at[1] += static_cast<int64_t>(place < 0 ? place + length : place) * indexed[i].stride;
    }
    output.Store(at[0], data.Load(at[1]));
  }
};

// A thread for each element counts those that rank before it, and gives up once they are as many as are
// wanted.
struct TopKKernel {
  static constexpr int kLanes = 1;

  LinePairs lines;
  Ranking ranking;
  int count = 0;

  ASSAY_BOTH bool Precedes(float value, uint32_t place, float other, uint32_t other_place) const {
    if (std::isnan(value) != std::isnan(other)) return std::isnan(value) == ranking.nan_first;
    if (value < other || value > other) return (value > other) == ranking.largest_first;
    return ranking.ties_go_to_last ? place > other_place : place < other_place;
  }

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    int64_t at[2] = {};
    lines.axes.Locate(index / lines.length, {&lines.output, &lines.input}, at);
    const uint32_t place = index % lines.length;
    const float own = lines.input.Load(at[1] + (place * lines.input_step));
    int rank = 0;
    for (uint32_t i = 0; i < lines.length && rank < count; ++i)
      rank += Precedes(lines.input.Load(at[1] + (i * lines.input_step)), i, own, place) ? 1 : 0;
    if (rank < count) lines.output.Store(at[0] + (rank * lines.output_step), static_cast<float>(place));
  }
};

// A thread takes each line.
struct CumSumKernel {
  static constexpr int kLanes = 1;

  LinePairs lines;
  bool exclusive = false;

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    int64_t at[2] = {};
    lines.axes.Locate(index, {&lines.output, &lines.input}, at);
    float sum = 0;
    for (uint32_t i = 0; i < lines.length; ++i) {
      const float before = sum;
      sum += lines.input.Load(at[1] + (i * lines.input_step));
      lines.output.Store(at[0] + (i * lines.output_step), exclusive ? before : sum);
    }
  }
};

struct GridSampleKernel {
  static constexpr int kLanes = 1;

  PictureSize input_size;
  PictureSize output_size;
  Sampling sampling;
  Operand output;
  Operand input;
  Operand grid;

  // In pixels, for x (0) or y (1).
  ASSAY_BOTH float Position(const Element& at, int which) const {
    const auto last = static_cast<float>((which == 0 ? input_size.width : input_size.height) - 1);
    const float unit = grid.Load(grid.At(at.sample, at.y, at.x, which)) + 1;
    const float margin = sampling.align_corners ? 0 : 0.5F;
    const float span = last + (2 * margin);
    float from_edge = unit / 2 * span;
    if (sampling.padding == Sampling::kReflection && span > 0 && (from_edge < 0 || from_edge > span))
      from_edge = span - fabsf(span - fmodf(fabsf(from_edge), 2 * span));
    const float reach = sampling.padding == Sampling::kZeros ? 2 : 0;
    const float position = Clamp(from_edge - margin, -reach, last + reach);
    return sampling.nearest ? rintf(position) : position;
  }

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    const Element at = output_size.ElementAt(index);
    const float x = Position(at, 0);
    const float y = Position(at, 1);
    float sum = std::isnan(x + y) ? NAN : 0;
    const int taps = std::isnan(sum) ? 0 : (sampling.nearest ? 1 : 4);
    for (int tap = 0; tap < taps; ++tap) {
      const int column = static_cast<int>(floorf(x)) + (tap % 2);
      const int row = static_cast<int>(floorf(y)) + (tap / 2);
      if (column < 0 || column >= input_size.width || row < 0 || row >= input_size.height) continue;
      sum += (1 - fabsf(x - static_cast<float>(column))) * (1 - fabsf(y - static_cast<float>(row))) *
             input.Load(input.At(at.sample, at.channel, row, column));
    }
    output.Store(output.At(at.sample, at.channel, at.y, at.x), sum);
  }
};

}  // namespace assay::cuda
