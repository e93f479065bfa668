// Sums of four 8-bit products in each lane: by VNNI, or by Arm's dot products. Compiled once for each target.
#if defined(ASSAY_KERNELS_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ASSAY_KERNELS_DOT_INL_H
#undef ASSAY_KERNELS_DOT_INL_H
#else
#define ASSAY_KERNELS_DOT_INL_H
#endif

#include <cstring>

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {

using Integers = hn::RebindToSigned<Tag>;
using Words = hn::Vec<Integers>;
using Bytes = hn::Repartition<uint8_t, Tag>;
using SignedBytes = hn::Repartition<int8_t, Tag>;

HWY_INLINE Words LoadWords(const void* from) {
  return hn::BitCast(Integers(), hn::LoadU(Bytes(), static_cast<const uint8_t*>(from)));
}

HWY_INLINE Words SplatWord(const uint8_t* from) {
  int32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return hn::Set(Integers(), word);
}

// Each word holds two of int16.
HWY_INLINE Words AddShortPairs(Words sums, Words inputs, Words weights) {
  const hn::Repartition<int16_t, Tag> shorts;
  return hn::Add(
      sums, hn::WidenMulPairwiseAdd(Integers(), hn::BitCast(shorts, inputs), hn::BitCast(shorts, weights)));
}

#if HWY_TARGET & HWY_ALL_NEON

// Highway uses SDOT only beside BF16, which a Raspberry Pi 5 and an Orin lack. So the processor is asked.
HWY_INLINE bool HasDotProducts() {
  static const bool kHasThem = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  return kHasThem;
}

// SDOT's inputs are signed, so they are given to it less this.
inline constexpr int kDotInputOffset = 128;

HWY_INLINE Words AddDots(Words sums, Words inputs, Words weights) {
  asm(".arch armv8.2-a+dotprod\n sdot %0.4s, %1.16b, %2.16b"
      : "+w"(sums.raw)
      : "w"(inputs.raw), "w"(weights.raw));
  return sums;
}

#else

HWY_INLINE bool HasDotProducts() { return HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL; }

inline constexpr int kDotInputOffset = 0;

HWY_INLINE Words AddDots(Words sums, Words inputs, Words weights) {
  return hn::SumOfMulQuadAccumulate(Integers(), hn::BitCast(Bytes(), inputs),
                                    hn::BitCast(SignedBytes(), weights), sums);
}

#endif

// Returns uint8 inputs as AddDots takes them.
HWY_INLINE Words ForDots(Words inputs) {
  if (kDotInputOffset == 0) return inputs;
  return hn::Xor(inputs, hn::BitCast(Integers(), hn::Set(Bytes(), kDotInputOffset)));
}

}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
