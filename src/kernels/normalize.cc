#include "kernels/normalize.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalize.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

struct Divisor {
  explicit Divisor(float divisor) : value(divisor), reciprocal(1 / divisor) {}

  HWY_INLINE Vector Into(Vector x) const {
    const Vector guess = hn::Mul(x, Splat(reciprocal));
    return hn::MulAdd(hn::NegMulAdd(guess, Splat(value), x), Splat(reciprocal), guess);
  }

  float value;
  float reciprocal;
};

HWY_FLATTEN int Normalize(const std::array<ChannelScaling, 3> channels, const PixelRow row) {
  if (row.count < kLanes) return 0;
  const hn::Rebind<uint8_t, Tag> bytes;
  const hn::RebindToSigned<Tag> integers;
  const Divisor divisor(channels[0].divide_by);
  const std::array deviations = {Divisor(channels[0].std), Divisor(channels[1].std),
                                 Divisor(channels[2].std)};
  for (int64_t next = 0; next < row.count; next += kLanes) {
    const int64_t x =
        std::min<int64_t>(next, row.count - kLanes);  // The last vector overlaps the one before.
    hn::Vec<decltype(bytes)> levels[3];
    hn::LoadInterleaved3(bytes, row.pixels + (3 * x), levels[0], levels[1], levels[2]);
    Vector values[3];
    ASSAY_UNROLL
    for (int c = 0; c < 3; ++c) {
      const Vector level = hn::ConvertTo(Tag(), hn::PromoteTo(integers, levels[channels[c].source]));
      values[c] = deviations[c].Into(hn::Sub(divisor.Into(level), Splat(channels[c].mean)));
    }
    if (row.plane_stride == 0) {
      hn::StoreInterleaved3(values[0], values[1], values[2], Tag(), row.out + (3 * x));
      continue;
    }
    ASSAY_UNROLL
    for (int c = 0; c < 3; ++c) WholeVector::Store(values[c], row.out + x + (c * row.plane_stride));
  }
  return row.count;
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(Normalize);

int NormalizePixels(const std::array<ChannelScaling, 3>& channels, const PixelRow& row) {
  return HWY_DYNAMIC_DISPATCH(Normalize)(channels, row);
}

}  // namespace assay
#endif
