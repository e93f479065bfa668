#include "kernels/depthwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr int kOutputs = 7;

// One row of the input, for one vector of channels, from the first pixel that a run of outputs sees.
template <typename Lanes>
struct Strip {
  const float* data;
  ptrdiff_t start;  // From `data`. It may lie in the padding.
  ptrdiff_t pixel_stride;
  int first;  // The pixels from `first` to `end` are inside the picture.
  int end;
  Lanes lanes;

  HWY_INLINE bool Has(int x) const { return x >= first && x < end; }
  HWY_INLINE Vector Load(int x) const { return lanes.Load(data + (start + (x * pixel_stride))); }
};

template <int kSize, int kStride>
struct FixedWindow {
  template <typename Lanes>
  HWY_INLINE static void Add(const WindowAxis& /*axis*/, const Strip<Lanes>& strip, const float* weights,
                             Vector (&sums)[kOutputs]) {
    // The pixels that only padding of the usual size can hide are tested, and all others only if need be.
    constexpr int kPixels = ((kOutputs - 1) * kStride) + kSize;
    if (HWY_LIKELY(strip.first <= kSize / 2 && strip.end >= kPixels - (kSize / 2))) {
      AddTesting<kSize / 2>(strip, weights, sums);
    } else {
      AddTesting<kPixels>(strip, weights, sums);
    }
  }

  // Tests whether the kTested pixels at each end are inside the picture.
  template <int kTested, typename Lanes>
  HWY_INLINE static void AddTesting(const Strip<Lanes>& strip, const float* weights,
                                    Vector (&sums)[kOutputs]) {
    constexpr int kPixels = ((kOutputs - 1) * kStride) + kSize;
    ptrdiff_t offset = strip.start;
    Vector taps[kSize];
    ASSAY_UNROLL
    for (int tap = 0; tap < kSize; ++tap) taps[tap] = WholeVector::Load(weights + (tap * kLanes));
    ASSAY_UNROLL
    for (int x = 0; x < kPixels; ++x, offset += strip.pixel_stride) {
      asm("" : "+r"(offset));  // Stops the compiler keeping every pixel's offset, on the stack.
      if (HWY_UNLIKELY((x < kTested && x < strip.first) || (x >= kPixels - kTested && x >= strip.end)))
        continue;
      const Vector pixel = strip.lanes.Load(strip.data + offset);
      ASSAY_UNROLL
      for (int output = 0; output < kOutputs; ++output) {
        const int tap = x - (output * kStride);
        if (tap >= 0 && tap < kSize) sums[output] = hn::MulAdd(pixel, taps[tap], sums[output]);
      }
    }
  }
};

struct AnyWindow {
  template <typename Lanes>
  HWY_INLINE static void Add(const WindowAxis& axis, const Strip<Lanes>& strip, const float* weights,
                             Vector (&sums)[kOutputs]) {
    for (int tap = 0; tap < axis.size; ++tap) {
      const Vector weight = WholeVector::Load(weights + (tap * kLanes));
      ASSAY_UNROLL
      for (int output = 0; output < kOutputs; ++output) {
        const int x = (output * axis.stride) + (tap * axis.dilation);
        if (strip.Has(x)) sums[output] = hn::MulAdd(strip.Load(x), weight, sums[output]);
      }
    }
  }
};

template <typename Taps>
HWY_FLATTEN void FilterRow(const ImageView<const float> input, const DepthwiseFilter filter, int y,
                           const ImageView<float> output) {
  const Window& window = filter.window;
  for (int next = 0; next < output.width; next += kOutputs) {
    const int x =
        std::max(0, std::min(next, output.width - kOutputs));  // The last run overlaps the one before.
    const int left = window.x.Start(x);
    const int count = output.width - x;
    ForEachVector(output.channels, [&](int64_t channel, auto lanes) {
      const float* weights = filter.weights + (channel * (1 + window.Taps()));
      Vector sums[kOutputs];
      ASSAY_UNROLL
      for (Vector& sum : sums) sum = WholeVector::Load(weights);
      weights += kLanes;
      for (int tap = 0; tap < window.y.size; ++tap, weights += window.x.size * kLanes) {
        const int row = window.y.Start(y) + (tap * window.y.dilation);
        if (row < 0 || row >= input.height) continue;
        const Strip<decltype(lanes)> strip{input.data,         input.OffsetOf(row, left) + channel,
                                           input.pixel_stride, -left,
                                           input.width - left, lanes};
        Taps::Add(window.x, strip, weights, sums);
      }
      ActivateAll(filter.activation, sums);
      ASSAY_UNROLL
      for (int i = 0; i < kOutputs; ++i) {
        if (HWY_LIKELY(i < count)) lanes.Store(sums[i], output.At(y, x + i) + channel);
      }
    });
  }
}

void FilterAnyRow(const ImageView<const float>& input, const DepthwiseFilter& filter, int y,
                  const ImageView<float>& output) {
  const WindowAxis& axis = filter.window.x;
  const auto is = [&](int size, int stride) {
    return axis.size == size && axis.stride == stride && axis.dilation == 1;
  };
  auto* function = FilterRow<AnyWindow>;
  if (is(3, 1)) function = FilterRow<FixedWindow<3, 1>>;
  if (is(3, 2)) function = FilterRow<FixedWindow<3, 2>>;
  if (is(5, 1)) function = FilterRow<FixedWindow<5, 1>>;
  if (is(5, 2)) function = FilterRow<FixedWindow<5, 2>>;
  if (is(7, 1)) function = FilterRow<FixedWindow<7, 1>>;
  function(input, filter, y, output);
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(FilterAnyRow);

void DepthwiseRow(const ImageView<const float>& input, const DepthwiseFilter& filter, int y,
                  const ImageView<float>& output) {
  HWY_DYNAMIC_DISPATCH(FilterAnyRow)(input, filter, y, output);
}

}  // namespace assay
#endif
