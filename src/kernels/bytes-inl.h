// Between vectors of floats and 8-bit integers. Compiled once for each target.
#if defined(ASSAY_KERNELS_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ASSAY_KERNELS_BYTES_INL_H
#undef ASSAY_KERNELS_BYTES_INL_H
#else
#define ASSAY_KERNELS_BYTES_INL_H
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {

using WholeBytes = hn::Repartition<uint8_t, Tag>;
using QuarterBytes = hn::Rebind<uint8_t, Tag>;  // As many as a vector has floats.
using WholeNumbers = hn::RebindToSigned<Tag>;

HWY_INLINE Vector FloatsOfBytes(hn::Vec<QuarterBytes> bytes) {
  return hn::ConvertTo(Tag(), hn::PromoteTo(WholeNumbers(), bytes));
}

// Halves go to even. The values are below 2^31; any that is far below zero gives a number that is too.
HWY_INLINE hn::Vec<WholeNumbers> Nearest(Vector values) {
#if HWY_TARGET == HWY_AVX2
  return hn::Vec<WholeNumbers>{_mm256_cvtps_epi32(values.raw)};  // Highway would check for overflow.
#else
  return hn::NearestInt(values);
#endif
}

// Returns four vectors of integers as bytes, in order, saturating.
HWY_INLINE hn::Vec<WholeBytes> Packed(const hn::Vec<WholeNumbers> (&numbers)[4]) {
  const hn::Repartition<int16_t, Tag> shorts;
#if HWY_TARGET == HWY_AVX2
  // The packs work within each half of a vector, and one permutation at the end makes up for all three.
  const auto mixed = hn::ReorderDemote2To(WholeBytes(), hn::ReorderDemote2To(shorts, numbers[0], numbers[1]),
                                          hn::ReorderDemote2To(shorts, numbers[2], numbers[3]));
  return hn::Vec<WholeBytes>{
      _mm256_permutevar8x32_epi32(mixed.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return hn::OrderedDemote2To(WholeBytes(), hn::OrderedDemote2To(shorts, numbers[0], numbers[1]),
                              hn::OrderedDemote2To(shorts, numbers[2], numbers[3]));
#endif
}

}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
