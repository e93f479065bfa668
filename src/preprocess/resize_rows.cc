#include "preprocess/resize_rows.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "preprocess/resize_rows.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int32_t kFilterHalf = 1 << (kFilterBits - 1);

void LinearAcrossKernel(const uint8_t* row, int channels, std::span<const LinearTaps> taps, int16_t* out) {
  const hn::FixedTag<uint8_t, 4> bytes;
  const hn::FixedTag<int16_t, 4> shorts;
  const hn::FixedTag<int16_t, 8> pairs;
  const hn::FixedTag<int32_t, 4> sums;
  for (const LinearTaps& tap : taps) {
    const uint8_t* pixel = row + ptrdiff_t{tap.first} * channels;
    const auto left = hn::PromoteTo(sums, hn::LoadU(bytes, pixel));
    const auto right = hn::PromoteTo(sums, hn::LoadU(bytes, pixel + channels));
    const auto both = hn::BitCast(pairs, hn::Or(left, hn::ShiftLeft<16>(right)));
    const auto weights = hn::BitCast(pairs, hn::Set(sums, std::bit_cast<int32_t>(tap.weights)));
    const auto sum = hn::WidenMulPairwiseAdd(sums, both, weights);
    hn::StoreU(hn::DemoteTo(shorts, hn::ShiftRight<4>(sum)), shorts, out);
    out += channels;
  }
}

void LinearDownKernel(const int16_t* HWY_RESTRICT upper, const int16_t* HWY_RESTRICT lower,
                      std::array<int16_t, 2> weights, std::span<uint8_t> out) {
  for (size_t i = 0; i < out.size(); ++i) {
    const auto from_upper = static_cast<int16_t>((upper[i] * weights[0]) >> 16);
    const auto from_lower = static_cast<int16_t>((lower[i] * weights[1]) >> 16);
    out[i] = static_cast<uint8_t>(static_cast<int16_t>(from_upper + from_lower + 2) >> 2);
  }
}

void FilterAcrossKernel(const uint8_t* row, int channels, std::span<const FilterTaps> taps, uint8_t* out) {
  const hn::FixedTag<uint8_t, 4> bytes;
  const hn::FixedTag<int32_t, 4> sums;
  for (const FilterTaps& tap : taps) {
    const uint8_t* pixel = row + ptrdiff_t{tap.first} * channels;
    auto sum = hn::Set(sums, kFilterHalf);
    for (const int32_t weight : tap.weights) {
      sum = hn::MulAdd(hn::PromoteTo(sums, hn::LoadU(bytes, pixel)), hn::Set(sums, weight), sum);
      pixel += channels;
    }
    hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<kFilterBits>(sum)), bytes, out);
    out += channels;
  }
}

void FilterDownKernel(const uint8_t* HWY_RESTRICT rows, ptrdiff_t row_stride,
                      std::span<const int32_t> weights, int32_t* HWY_RESTRICT sums, std::span<uint8_t> out) {
  std::fill_n(sums, out.size(), kFilterHalf);
  for (const int32_t weight : weights) {
    for (size_t i = 0; i < out.size(); ++i) sums[i] += rows[i] * weight;
    rows += row_stride;
  }
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = static_cast<uint8_t>(std::clamp(sums[i] >> kFilterBits, 0, 255));
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(LinearAcrossKernel);
HWY_EXPORT(LinearDownKernel);
HWY_EXPORT(FilterAcrossKernel);
HWY_EXPORT(FilterDownKernel);

void LinearAcross(const uint8_t* row, int channels, std::span<const LinearTaps> taps, int16_t* out) {
  HWY_DYNAMIC_DISPATCH(LinearAcrossKernel)(row, channels, taps, out);
}

void LinearDown(const int16_t* upper, const int16_t* lower, std::array<int16_t, 2> weights,
                std::span<uint8_t> out) {
  HWY_DYNAMIC_DISPATCH(LinearDownKernel)(upper, lower, weights, out);
}

void FilterAcross(const uint8_t* row, int channels, std::span<const FilterTaps> taps, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(FilterAcrossKernel)(row, channels, taps, out);
}

void FilterDown(const uint8_t* rows, ptrdiff_t row_stride, std::span<const int32_t> weights, int32_t* sums,
                std::span<uint8_t> out) {
  HWY_DYNAMIC_DISPATCH(FilterDownKernel)(rows, row_stride, weights, sums, out);
}

}  // namespace assay
#endif
