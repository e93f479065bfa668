#include "base/half.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/half.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Halves = hn::Rebind<hwy::float16_t, Floats>;

// Where Highway emulates the vector conversions, it takes infinity and NaN for large numbers.
constexpr bool kHasInstructions =
    HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_NEON_WITHOUT_AES;

void Widen(const hwy::float16_t* from, size_t count, float* to) {
  size_t i = 0;
  for (; kHasInstructions && i + hn::Lanes(Floats()) <= count; i += hn::Lanes(Floats())) {
    hn::StoreU(hn::PromoteTo(Floats(), hn::LoadU(Halves(), from + i)), Floats(), to + i);
  }
  for (; i < count; ++i) to[i] = hwy::F32FromF16(from[i]);
}

void Narrow(const float* from, size_t count, hwy::float16_t* to) {
  size_t i = 0;
  for (; kHasInstructions && i + hn::Lanes(Floats()) <= count; i += hn::Lanes(Floats())) {
    hn::StoreU(hn::DemoteTo(Halves(), hn::LoadU(Floats(), from + i)), Halves(), to + i);
  }
  for (; i < count; ++i) to[i] = hwy::F16FromF32(from[i]);
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(Widen);
HWY_EXPORT(Narrow);

Tensor HalfToFloat(const Tensor& halves) {
  Tensor result = Tensor::Uninitialized(DataType::kFloat32, halves.shape());
  const auto* from = reinterpret_cast<const hwy::float16_t*>(halves.bytes().data());
  HWY_DYNAMIC_DISPATCH(Widen)(from, halves.size(), result.values<float>().data());
  return result;
}

Tensor FloatToHalf(const Tensor& floats) {
  Tensor result = Tensor::Uninitialized(DataType::kFloat16, floats.shape());
  auto* to = reinterpret_cast<hwy::float16_t*>(result.bytes().data());
  HWY_DYNAMIC_DISPATCH(Narrow)(floats.values<float>().data(), floats.size(), to);
  return result;
}

}  // namespace assay
#endif
