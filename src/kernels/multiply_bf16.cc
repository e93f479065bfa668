// This kernel is also compiled for AVX-512 BF16, which Highway's targets for Zen 4 and Sapphire Rapids have.
// That form has not yet run on a processor.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS                                                                             \
  (~(HWY_AVX3_SPR | HWY_AVX3_ZEN4 | HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | \
     HWY_SCALAR))

#include "kernels/multiply_bf16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_bf16.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/run_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr bool kIsNative = HWY_TARGET == HWY_AVX3_ZEN4 || HWY_TARGET == HWY_AVX3_SPR;

// As VDPBF16PS: the upper halves' product is added first.
HWY_INLINE Words AddPairs(Words bits, Words inputs, Words weights) {
  Vector sums = hn::BitCast(Tag(), bits);
#if HWY_TARGET == HWY_AVX3_ZEN4 || HWY_TARGET == HWY_AVX3_SPR
  asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(inputs.raw), "v"(weights.raw));
#else
  const auto upper = [](Words words) HWY_ATTR {
    return hn::BitCast(Tag(), hn::AndNot(hn::Set(Integers(), 0xFFFF), words));
  };
  const auto lower = [](Words words) HWY_ATTR { return hn::BitCast(Tag(), hn::ShiftLeft<16>(words)); };
  sums = hn::MulAdd(lower(inputs), lower(weights), hn::MulAdd(upper(inputs), upper(weights), sums));
#endif
  return hn::BitCast(Integers(), sums);
}

struct Bf16Arithmetic {
  static constexpr int kMostRows = kIsNative ? 6 : 3;
  static constexpr int kRunWords = 2;

  HWY_INLINE static Words Start(const RunMatmul& /*matmul*/, int64_t /*column*/) {
    return hn::Zero(Integers());
  }

  template <int kRows, int kVectors>
  HWY_INLINE static void AddRun(const uint8_t* const (&rows)[kRows], const int32_t* offsets,
                                const std::byte* weights, Words (&sums)[kRows][kVectors]) {
    AddRunByWords(rows, offsets, weights, sums,
                  [](Words sum, Words inputs, Words some) HWY_ATTR { return AddPairs(sum, inputs, some); });
  }
};

void MultiplyBf16Panel(const RunMatmul& matmul) { MultiplyRuns<Bf16Arithmetic>(matmul); }

bool IsNative() { return kIsNative; }

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(MultiplyBf16Panel);
HWY_EXPORT(IsNative);

bool HasBf16Instructions() { return HWY_DYNAMIC_DISPATCH(IsNative)(); }

void MultiplyBf16(const RunMatmul& matmul) { HWY_DYNAMIC_DISPATCH(MultiplyBf16Panel)(matmul); }

}  // namespace assay
#endif
