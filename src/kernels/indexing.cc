#include "kernels/indexing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace assay {
namespace {

// Returns a number that is the greater, the earlier the element ranks. Its low half tells the index.
uint64_t RankOf(Ranking ranking, float value, uint32_t index) {
  constexpr uint32_t kSign = 0x80000000;
  const auto bits =
      std::bit_cast<uint32_t>((ranking.largest_first ? value : -value) + 0.0F);  // -0 ties with 0.
  const uint32_t of_nan = ranking.nan_first ? UINT32_MAX : 0;
  const uint32_t ordered = std::isnan(value) ? of_nan : bits ^ ((bits & kSign) != 0 ? UINT32_MAX : kSign);
  return (uint64_t{ordered} << 32) | (ranking.ties_go_to_last ? index : ~index);
}

// Whenever the candidates fill their room, the better half is kept, and sets the bar for the rest of the row.
void FindFirst(Ranking ranking, int64_t count, int64_t length, const float* row, ptrdiff_t stride,
               uint64_t* candidates) {
  uint64_t bar = 0;
  if (count == 1) {
    for (uint32_t i = 0; i < length; ++i) bar = std::max(bar, RankOf(ranking, row[i * stride], i));
    *candidates = bar;
    return;
  }
  uint64_t* end = candidates;
  const auto keep_best = [&] {
    std::nth_element(candidates, candidates + count - 1, end, std::greater());
    end = candidates + count;
    bar = end[-1];
  };
  for (uint32_t i = 0; i < length; ++i) {
    const uint64_t rank = RankOf(ranking, row[i * stride], i);
    if (rank < bar) continue;
    *end++ = rank;
    if (end == candidates + (2 * count)) keep_best();
  }
  keep_best();
  std::sort(candidates, end, std::greater());
}

}  // namespace

bool GatherElements(std::span<const IndexedAxis> axes, Extent extent, MatrixView<const float> data,
                    std::span<const MatrixView<const float>> indices, MatrixView<float> output) {
  const bool copies_rows =
      data.column_stride == 1 && output.column_stride == 1 &&
      std::ranges::count(indices, 0, &MatrixView<const float>::column_stride) == std::ssize(indices);
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t column = 0; column < (copies_rows ? 1 : extent.columns); ++column) {
      const float* source = data.Row(row) + (column * data.column_stride);
      for (size_t i = 0; i < axes.size(); ++i) {
        const float index = indices[i].Row(row)[column * indices[i].column_stride];
        const auto length = static_cast<float>(axes[i].length);
        const bool is_inside = index >= -length && index < length;
        if (!is_inside) return false;
        source += static_cast<int64_t>(index < 0 ? index + length : index) * axes[i].stride;
      }
      if (copies_rows) {
        std::copy_n(source, extent.columns, output.Row(row));
      } else {
        output.Row(row)[column * output.column_stride] = *source;
      }
    }
  }
  return true;
}

void RankRows(Ranking ranking, int64_t count, Extent extent, MatrixView<const float> input,
              uint64_t* candidates, MatrixView<float> output) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    FindFirst(ranking, count, extent.columns, input.Row(row), input.column_stride, candidates);
    for (int64_t i = 0; i < count; ++i) {
      const auto low = static_cast<uint32_t>(candidates[i]);
      output.Row(row)[i * output.column_stride] = static_cast<float>(ranking.ties_go_to_last ? low : ~low);
    }
  }
}

void AccumulateRows(bool exclusive, Extent extent, MatrixView<const float> input, MatrixView<float> output) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    double sum = 0;
    for (int64_t column = 0; column < extent.columns; ++column) {
      const double before = sum;
      sum += input.Row(row)[column * input.column_stride];
      output.Row(row)[column * output.column_stride] = static_cast<float>(exclusive ? before : sum);
    }
  }
}

}  // namespace assay
