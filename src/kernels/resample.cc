#include "kernels/resample.h"

#include <algorithm>
#include <limits>

#include "kernels/window_taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

HWY_INLINE int CountedTaps(PoolKind kind, const WindowAxis& axis, int output, int length) {
  if (kind != PoolKind::kAverageWithPadding) return TapsWithin(axis, output, 0, length).count;
  return TapsWithin(axis, output, -axis.pad_before, length + axis.pad_after).count;
}

template <bool kIsMax>
HWY_FLATTEN void PoolBy(PoolKind kind, const Window window, const ImageView<const float> input, int y,
                        const ImageView<float> output) {
  const TapRange rows = TapsWithin(window.y, y, 0, input.height);
  const ptrdiff_t down = input.OffsetOf(window.y.dilation, 0);
  const ptrdiff_t across = input.OffsetOf(0, window.x.dilation);
  for (int x = 0; x < output.width; ++x) {
    const TapRange columns = TapsWithin(window.x, x, 0, input.width);
    const int counted =
        CountedTaps(kind, window.y, y, input.height) * CountedTaps(kind, window.x, x, input.width);
    const Vector factor = Splat(1.0F / static_cast<float>(std::max(1, counted)));
    const ptrdiff_t corner = input.OffsetOf(rows.first, columns.first);
    ForEachVector(output.channels, [&](int64_t channel, auto lanes) {
      Vector total = Splat(kIsMax ? std::numeric_limits<float>::lowest() : 0);
      for (int row = 0; row < rows.count; ++row) {
        const float* pixel = input.data + (corner + channel + (row * down));
        for (int column = 0; column < columns.count; ++column) {
          const Vector value = lanes.Load(pixel + (column * across));
          total = kIsMax ? Larger(total, value) : hn::Add(total, value);
        }
      }
      lanes.Store(kIsMax ? total : hn::Mul(total, factor), output.At(y, x) + channel);
    });
  }
}

void Pool(PoolKind kind, const Window& window, const ImageView<const float>& input, int y,
          const ImageView<float>& output) {
  (kind == PoolKind::kMax ? PoolBy<true> : PoolBy<false>)(kind, window, input, y, output);
}

HWY_INLINE Vector Blend(Vector low, Vector high, Vector weight) {
  return hn::MulAdd(hn::Sub(high, low), weight, low);
}

HWY_FLATTEN void Resize(const ResizeTap row, std::span<const ResizeTap> columns,
                        const ImageView<const float> input, int y, const ImageView<float> output) {
  const Vector down = Splat(row.weight);
  for (int x = 0; x < output.width; ++x) {
    const ResizeTap column = columns[x];
    const Vector across = Splat(column.weight);
    const bool is_exact = row.low == row.high && column.low == column.high;
    ForEachVector(output.channels, [&](int64_t channel, auto lanes) {
      const auto load = [&](int from_y, int from_x) {
        return lanes.Load(input.At(from_y, from_x) + channel);
      };
      const auto along = [&](int from_y) {
        return Blend(load(from_y, column.low), load(from_y, column.high), across);
      };
      lanes.Store(is_exact ? load(row.low, column.low) : Blend(along(row.low), along(row.high), down),
                  output.At(y, x) + channel);
    });
  }
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(Pool);
HWY_EXPORT(Resize);

void PoolRow(PoolKind kind, const Window& window, const ImageView<const float>& input, int y,
             const ImageView<float>& output) {
  HWY_DYNAMIC_DISPATCH(Pool)(kind, window, input, y, output);
}

void ResizeRow(const ResizeTap& row, std::span<const ResizeTap> columns, const ImageView<const float>& input,
               int y, const ImageView<float>& output) {
  HWY_DYNAMIC_DISPATCH(Resize)(row, columns, input, y, output);
}

}  // namespace assay
#endif
