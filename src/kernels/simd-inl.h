// What every kernel needs from Highway. Like the kernels, it is compiled once for each target.
#if defined(ASSAY_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ASSAY_KERNELS_SIMD_INL_H
#undef ASSAY_KERNELS_SIMD_INL_H
#else
#define ASSAY_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <numbers>

// A loop over an array of vectors must unroll fully, or the array stays in memory.
#define ASSAY_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
inline constexpr int64_t kLanes = hn::MaxLanes(Tag());
// The widest tile of sums that the registers hold, with six rows.
inline constexpr int kMostVectors = HWY_REGISTERS >= 32 ? 4 : 2;

HWY_INLINE Vector Splat(float value) { return hn::Set(Tag(), value); }

// sum += a * b. Left to itself, GCC moves a full tile of sums between registers, and spills some, in every
// round.
HWY_INLINE void AddProduct(Vector& sum, Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

// Both return NaN for a NaN value, which x86 does by itself when the value comes second.
HWY_INLINE Vector AtLeast(Vector low, Vector value) {
  return HWY_ARCH_X86 ? hn::Max(low, value) : hn::IfThenElse(hn::Lt(value, low), low, value);
}
HWY_INLINE Vector AtMost(Vector high, Vector value) {
  return HWY_ARCH_X86 ? hn::Min(high, value) : hn::IfThenElse(hn::Gt(value, high), high, value);
}
// Both return NaN if either operand is NaN.
HWY_INLINE Vector Larger(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(b), b, AtLeast(b, a)); }
HWY_INLINE Vector Smaller(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(b), b, AtMost(b, a)); }
HWY_INLINE Vector Clamped(Vector value, Vector low, Vector high) { return AtMost(high, AtLeast(low, value)); }

struct WholeVector {
  HWY_INLINE static Vector Load(const float* from) { return hn::LoadU(Tag(), from); }
  HWY_INLINE static void Store(Vector value, float* to) { hn::StoreU(value, Tag(), to); }
};

// Without masked loads this is a ladder of branches, too long to repeat at every use.
#undef ASSAY_PART_INLINE
#if HWY_MEM_OPS_MIGHT_FAULT
#define ASSAY_PART_INLINE HWY_NOINLINE
#else
#define ASSAY_PART_INLINE HWY_INLINE
#endif

struct PartOfVector {
  size_t count;

  ASSAY_PART_INLINE Vector Load(const float* from) const { return hn::LoadN(Tag(), from, count); }
  ASSAY_PART_INLINE void Store(Vector value, float* to) const { hn::StoreN(value, Tag(), to, count); }
};

// Calls body(first, lanes) for each vector of `count` floats. `lanes` is one of the two types above.
template <typename Body>
HWY_INLINE void ForEachVector(int64_t count, const Body& body) {
  int64_t first = 0;
  for (; first + kLanes <= count; first += kLanes) body(first, WholeVector{});
  if (first < count) body(first, PartOfVector{static_cast<size_t>(count - first)});
}

// 2^x for x from -1/2 to 1/2, by the polynomial of least relative error: 1e-7.
HWY_INLINE Vector PowerOfTwoNearZero(Vector x) {
  Vector sum = hn::MulAdd(x, Splat(0.00132647352F), Splat(0.00967151753F));
  sum = hn::MulAdd(sum, x, Splat(0.0555073378F));
  sum = hn::MulAdd(sum, x, Splat(0.240222420F));
  sum = hn::MulAdd(sum, x, Splat(0.693146977F));
  return hn::MulAdd(sum, x, Splat(1.0F));
}

// 2^x for x from -127 to 127, or on AVX-512 for any x. Below -126.5 it is 0 or a denormal, which a Team
// flushes to 0.
HWY_INLINE Vector PowerOfTwo(Vector x) {
#if HWY_TARGET == HWY_AVX3
  const Vector rest{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
  return Vector{_mm512_maskz_scalef_ps(0xFFFF, PowerOfTwoNearZero(rest).raw, hn::Sub(x, rest).raw)};
#else
  const Vector rounder =
      Splat(12582912.0F + 127);  // Adding it leaves a float's biased exponent in the low bits.
  const Vector shifted = hn::Add(x, rounder);
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<Tag>(), shifted));
  return hn::Mul(PowerOfTwoNearZero(hn::Sub(x, hn::Sub(shifted, rounder))), hn::BitCast(Tag(), exponent));
#endif
}

inline constexpr float kLog2E = std::numbers::log2e_v<float>;

// exp(x) for x <= 0, to 2e-7 of 1. It is exactly 0 below -87.7, so that a softmax gives what is masked no
// weight.
HWY_INLINE Vector VanishingExp(Vector x) {
  return PowerOfTwo(AtLeast(Splat(-127.0F), hn::Mul(x, Splat(kLog2E))));
}

}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
