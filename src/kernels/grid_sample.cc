#include "kernels/grid_sample.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/grid_sample.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

// Returns the position in pixels. Outside the picture it is near enough to convert to an integer.
HWY_INLINE float PositionOf(const Sampling& sampling, float coordinate, int pixels) {
  const auto length = static_cast<float>(pixels);
  float position =
      sampling.align_corners ? (coordinate + 1) / 2 * (length - 1) : (((coordinate + 1) * length) - 1) / 2;
  if (sampling.padding == Sampling::kZeros) return std::clamp(position, -2.0F, length + 1);
  const float low = sampling.align_corners ? 0 : -0.5F;
  const float span = length - 1 - (2 * low);
  if (sampling.padding == Sampling::kReflection && span > 0 && (position < low || position > low + span))
    position = low + span - std::abs(span - std::fmod(std::abs(position - low), 2 * span));
  return std::clamp(position, 0.0F, length - 1);
}

// The pixels that one position blends, less those outside the picture.
struct Taps {
  const float* sources[4];
  float weights[4];
  int count = 0;
};

HWY_INLINE void FindTaps(const Sampling& sampling, const ImageView<const float>& input, float x, float y,
                         Taps& taps) {
  if (std::isnan(x + y)) {
    taps = {{input.data}, {NAN}, 1};
    return;
  }
  if (sampling.nearest) {
    x = std::nearbyint(x);
    y = std::nearbyint(y);
  }
  const float left = std::floor(x);
  const float top = std::floor(y);
  taps.count = 0;
  ASSAY_UNROLL
  for (int corner = 0; corner < 4; ++corner) {
    const int column = static_cast<int>(left) + (corner % 2);
    const int row = static_cast<int>(top) + (corner / 2);
    if (column < 0 || column >= input.width || row < 0 || row >= input.height ||
        (sampling.nearest && corner > 0))
      continue;
    taps.sources[taps.count] = input.At(row, column);
    __builtin_prefetch(input.At(row, column));
    __builtin_prefetch(input.At(row, column) + input.channels - 1);
    taps.weights[taps.count++] =
        (corner % 2 == 0 ? left + 1 - x : x - left) * (corner / 2 == 0 ? top + 1 - y : y - top);
  }
}

// The pixels are scattered, so those of several positions are fetched before any is used.
HWY_FLATTEN void Sample(const Sampling sampling, const ImageView<const float> input,
                        const MatrixView<const float> grid, int64_t count, const MatrixView<float> output) {
  constexpr int64_t kAtOnce = 16;
  Taps found[kAtOnce];
  for (int64_t first = 0; first < count; first += kAtOnce) {
    const int64_t end = std::min(first + kAtOnce, count);
    for (int64_t pixel = first; pixel < end; ++pixel) {
      FindTaps(sampling, input, PositionOf(sampling, grid.Row(pixel)[0], input.width),
               PositionOf(sampling, grid.Row(pixel)[grid.column_stride], input.height), found[pixel - first]);
    }
    for (int64_t pixel = first; pixel < end; ++pixel) {
      const Taps& taps = found[pixel - first];
      ForEachVector(input.channels, [&](int64_t channel, auto lanes) {
        Vector sum = Splat(0);
        for (int tap = 0; tap < taps.count; ++tap)
          sum = hn::MulAdd(lanes.Load(taps.sources[tap] + channel), Splat(taps.weights[tap]), sum);
        lanes.Store(sum, output.Row(pixel) + channel);
      });
    }
  }
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(Sample);

void SampleGrid(const Sampling& sampling, const ImageView<const float>& input, MatrixView<const float> grid,
                int64_t count, MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(Sample)(sampling, input, grid, count, output);
}

}  // namespace assay
#endif
