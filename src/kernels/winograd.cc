#include "kernels/winograd.h"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr float kRoot = std::numbers::sqrt2_v<float>;

HWY_INLINE void Spread(const Vector (&d)[4], Vector (&v)[4]) {
  v[0] = hn::Sub(d[0], d[2]);
  v[1] = hn::Add(d[2], d[1]);
  v[2] = hn::Sub(d[2], d[1]);
  v[3] = hn::Sub(d[3], d[1]);
}

HWY_INLINE void Spread(const Vector (&d)[5], Vector (&v)[5]) {
  v[0] = hn::Sub(d[0], d[2]);
  v[1] = d[1];
  v[2] = d[2];
  v[3] = d[3];
  v[4] = hn::Sub(d[4], d[2]);
}

HWY_INLINE void Spread(const Vector (&d)[6], Vector (&v)[6]) {
  const Vector near_even = hn::NegMulAdd(Splat(2), d[2], d[4]);
  const Vector near_odd = hn::NegMulAdd(Splat(2), d[1], d[3]);
  const Vector far_even = hn::NegMulAdd(Splat(0.5F), d[2], d[4]);
  const Vector far_odd = hn::NegMulAdd(Splat(0.5F), d[1], d[3]);
  v[0] = hn::NegMulAdd(Splat(2.5F), d[2], hn::Add(d[0], d[4]));
  v[1] = hn::MulAdd(Splat(1 / kRoot), near_odd, near_even);
  v[2] = hn::NegMulAdd(Splat(1 / kRoot), near_odd, near_even);
  v[3] = hn::MulAdd(Splat(kRoot), far_odd, far_even);
  v[4] = hn::NegMulAdd(Splat(kRoot), far_odd, far_even);
  v[5] = hn::NegMulAdd(Splat(2.5F), d[3], hn::Add(d[1], d[5]));
}

HWY_INLINE void Collect(const Vector (&m)[4], Vector (&y)[2]) {
  y[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
  y[1] = hn::Add(m[3], hn::Sub(m[1], m[2]));
}

HWY_INLINE void Collect(const Vector (&m)[5], Vector (&y)[2]) {
  y[0] = hn::Add(m[2], hn::Add(m[0], m[1]));
  y[1] = hn::Add(m[2], hn::Add(m[3], m[4]));
}

HWY_INLINE void Collect(const Vector (&m)[6], Vector (&y)[4]) {
  const Vector near_sum = hn::Add(m[1], m[2]);
  const Vector near_difference = hn::Sub(m[1], m[2]);
  const Vector far_sum = hn::Add(m[3], m[4]);
  const Vector far_difference = hn::Sub(m[3], m[4]);
  y[0] = hn::Add(m[0], hn::Add(near_sum, far_sum));
  y[1] = hn::MulAdd(Splat(kRoot), far_difference, hn::Mul(Splat(1 / kRoot), near_difference));
  y[2] = hn::MulAdd(Splat(2), far_sum, hn::Mul(Splat(0.5F), near_sum));
  y[3] = hn::MulAdd(Splat(2 * kRoot), far_difference, hn::MulAdd(Splat(0.5F / kRoot), near_difference, m[5]));
}

// One vector of channels of one tile. load(y, x) is called along each row in turn.
template <int kSide, typename Load>
HWY_INLINE void SpreadTile(const Load& load, float* target, ptrdiff_t plane_stride) {
  Vector across[kSide][kSide];
  ASSAY_UNROLL
  for (int y = 0; y < kSide; ++y) {
    Vector row[kSide];
    ASSAY_UNROLL
    for (int x = 0; x < kSide; ++x) row[x] = load(y, x);
    Spread(row, across[y]);
  }
  ASSAY_UNROLL
  for (int x = 0; x < kSide; ++x) {
    Vector column[kSide];
    Vector down[kSide];
    ASSAY_UNROLL
    for (int y = 0; y < kSide; ++y) column[y] = across[y][x];
    Spread(column, down);
    ASSAY_UNROLL
    for (int y = 0; y < kSide; ++y) WholeVector::Store(down[y], target + (((y * kSide) + x) * plane_stride));
  }
}

template <int kSize, int kSide, typename Store>
HWY_INLINE void CollectTile(const float* source, ptrdiff_t plane_stride, Vector bias,
                            const Activation& activation, const Store& store) {
  Vector across[kSide][kSize];
  ASSAY_UNROLL
  for (int y = 0; y < kSide; ++y) {
    Vector row[kSide];
    ASSAY_UNROLL
    for (int x = 0; x < kSide; ++x) row[x] = WholeVector::Load(source + (((y * kSide) + x) * plane_stride));
    Collect(row, across[y]);
  }
  ASSAY_UNROLL
  for (int x = 0; x < kSize; ++x) {
    Vector column[kSide];
    Vector down[kSize];
    ASSAY_UNROLL
    for (int y = 0; y < kSide; ++y) column[y] = across[y][x];
    Collect(column, down);
    ASSAY_UNROLL
    for (Vector& value : down) value = hn::Add(value, bias);
    ActivateAll(activation, down);
    ASSAY_UNROLL
    for (int y = 0; y < kSize; ++y) store(y, x, down[y]);
  }
}

// A bit for each of the tile's pixels, row after row, that lies inside the picture.
template <int kSide>
uint64_t InsideBits(int top, int left, int height, int width) {
  const auto range = [](int start, int length) {
    const int end = std::clamp(length - start, 0, kSide);
    return ((uint64_t{1} << end) - 1) & ~((uint64_t{1} << std::clamp(-start, 0, kSide)) - 1);
  };
  const uint64_t rows = range(top, height);
  const uint64_t columns = range(left, width);
  uint64_t bits = 0;
  for (int y = 0; y < kSide; ++y) bits |= ((rows >> y) & 1) * columns << (y * kSide);
  return bits;
}

template <int kSize, int kStride = 1>
HWY_FLATTEN void SpreadRun(const ImageView<const float> input, const TileRun run, const Planes planes) {
  constexpr int kSide = WinogradSide(kSize, kStride);
  for (int tile = 0; tile < run.count; ++tile) {
    const int left = run.x + (tile * kSize * kStride);
    const uint64_t inside = InsideBits<kSide>(run.y, left, input.height, input.width);
    const ptrdiff_t corner = input.OffsetOf(run.y, left);
    ForEachVector(input.channels, [&](int64_t channel, auto lanes) {
      const auto load = [&](int y, int x) {
        if (((inside >> ((y * kSide) + x)) & 1) == 0) return Splat(0);
        return lanes.Load(input.data + (corner + channel + input.OffsetOf(y, x)));
      };
      const auto load_inside = [&](int y, int x) {
        return lanes.Load(input.data + corner + channel + input.OffsetOf(y, x));
      };
      float* target = planes.FromTile(tile).data + channel;
      if (inside == (uint64_t{1} << (kSide * kSide)) - 1) {
        SpreadTile<kSide>(load_inside, target, planes.plane_stride);
      } else {
        SpreadTile<kSide>(load, target, planes.plane_stride);
      }
    });
  }
}

template <int kSize, int kStride = 1>
HWY_FLATTEN void CollectRun(const Planes planes, const float* bias, const Activation& activation,
                            const TileRun run, const ImageView<float> output) {
  const int rows = output.height - run.y;
  for (int tile = 0; tile < run.count; ++tile) {
    const int left = run.x + (tile * kSize);
    const int columns = output.width - left;
    ForEachVector(output.channels, [&](int64_t channel, auto lanes) {
      const Vector shift = WholeVector::Load(bias + channel);
      float* corner = output.At(run.y, left) + channel;
      CollectTile<kSize, WinogradSide(kSize, kStride)>(planes.FromTile(tile).data + channel,
                                                       planes.plane_stride, shift, activation,
                                                       [&](int y, int x, Vector value) {
                                                         if (y < rows && x < columns)
                                                           lanes.Store(value, corner + output.OffsetOf(y, x));
                                                       });
    });
  }
}

void SpreadTiles(const ImageView<const float>& input, const TileRun& run, const Planes& planes) {
  (run.tile_size == 4 ? SpreadRun<4> : run.stride == 2 ? SpreadRun<2, 2> : SpreadRun<2>)(input, run, planes);
}

void CollectTiles(const Planes& planes, const float* bias, const Activation& activation, const TileRun& run,
                  const ImageView<float>& output) {
  (run.tile_size == 4 ? CollectRun<4>
   : run.stride == 2  ? CollectRun<2, 2>
                      : CollectRun<2>)(planes, bias, activation, run, output);
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(SpreadTiles);
HWY_EXPORT(CollectTiles);

void TransformWinogradInput(const ImageView<const float>& input, const TileRun& run, const Planes& planes) {
  HWY_DYNAMIC_DISPATCH(SpreadTiles)(input, run, planes);
}

void TransformWinogradOutput(const Planes& planes, const float* bias, const Activation& activation,
                             const TileRun& run, const ImageView<float>& output) {
  HWY_DYNAMIC_DISPATCH(CollectTiles)(planes, bias, activation, run, output);
}

}  // namespace assay
#endif
