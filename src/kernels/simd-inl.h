// What every kernel needs from Highway. Like the kernels, it is compiled once for each target.
#if defined(ASSAY_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ASSAY_KERNELS_SIMD_INL_H
#undef ASSAY_KERNELS_SIMD_INL_H
#else
#define ASSAY_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

// A loop over an array of vectors must unroll fully, or the array stays in memory.
#define ASSAY_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
inline constexpr int64_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector Splat(float value) { return hn::Set(Tag(), value); }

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

// exp(x) to 2e-7 of its value, with x first clamped to where the result is a normal float. That is all
// that sigmoids and softmax need, in half the instructions of a full exp.
HWY_INLINE Vector SaturatingExp(Vector x) {
  const hn::RebindToSigned<Tag> integers;
  const Vector rounder = Splat(12582912.0F);  // 1.5 * 2^23: adding it leaves a whole number in the low bits.
  x = Clamped(x, Splat(-86.0F), Splat(86.0F));
  const Vector shifted = hn::MulAdd(x, Splat(1.44269504F), rounder);
  const Vector power = hn::Sub(shifted, rounder);
  // ln 2 in two parts, the first with so few bits that its product is exact.
  const Vector rest =
      hn::NegMulAdd(power, Splat(-2.12194440e-4F), hn::NegMulAdd(power, Splat(0.693359375F), x));
  // The polynomial of least relative error between -ln 2 / 2 and ln 2 / 2.
  Vector sum = hn::MulAdd(rest, Splat(0.00829031974F), Splat(0.0418979505F));
  sum = hn::MulAdd(sum, rest, Splat(0.166676363F));
  sum = hn::MulAdd(sum, rest, Splat(0.499991494F));
  sum = hn::MulAdd(sum, rest, Splat(0.999999707F));
  sum = hn::MulAdd(sum, rest, Splat(1.0F));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(integers, shifted));
  return hn::Mul(sum, hn::BitCast(Tag(), hn::Add(exponent, hn::BitCast(integers, Splat(1.0F)))));
}

}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
