// The activations that kernels apply to sums in registers. Compiled once for each target, as simd-inl.h is.
#if defined(ASSAY_KERNELS_ACTIVATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ASSAY_KERNELS_ACTIVATION_INL_H
#undef ASSAY_KERNELS_ACTIVATION_INL_H
#else
#define ASSAY_KERNELS_ACTIVATION_INL_H
#endif

#include "kernels/simd-inl.h"
#include "kernels/views.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {

// Gated's sigmoid never reaches 0, so the value that it multiplies must be bounded.
HWY_INLINE Vector Floored(Vector x) { return AtLeast(Splat(-86.0F), x); }

// numerator * sigmoid(x), for an x that has been through Floored.
HWY_INLINE Vector Gated(Vector numerator, Vector x) {
  Vector power = hn::Mul(x, Splat(-kLog2E));
  if (HWY_TARGET != HWY_AVX3) power = AtLeast(Splat(-127.0F), power);
  return hn::Div(numerator, hn::Add(Splat(1), PowerOfTwo(power)));
}

HWY_INLINE Vector Silu(Vector x) { return Gated(Floored(x), Floored(x)); }

HWY_INLINE Vector HardSwish(Vector x, Vector alpha, Vector beta) {
  return hn::Mul(x, Clamped(hn::MulAdd(x, alpha, beta), Splat(0), Splat(1)));
}

// GELU is ReLU less |x| times the normal distribution's tail. The tail's logarithm is nearly a parabola, and
// this polynomial for it keeps the result within 1e-7.
HWY_INLINE Vector Gelu(Vector x) {
  const Vector distance = hn::Min(hn::Abs(x), Splat(13));  // Where the tail is 1e-35.
  Vector sum = hn::MulAdd(distance, Splat(2.86847031e-5F), Splat(-7.29183881e-4F));
  sum = hn::MulAdd(sum, distance, Splat(7.94353852e-3F));
  sum = hn::MulAdd(sum, distance, Splat(-0.0531896679F));
  sum = hn::MulAdd(sum, distance, Splat(-0.458945526F));
  sum = hn::MulAdd(sum, distance, Splat(-1.15114214F));
  sum = hn::MulAdd(sum, distance, Splat(-0.99999919F));
  return hn::NegMulAdd(distance, PowerOfTwo(sum), AtLeast(Splat(0), x));
}

// Applies an activation for which IsAppliedInRegisters is true.
template <int kCount>
HWY_INLINE void ActivateAll(const Activation& activation, Vector (&values)[kCount]) {
  if (activation.kind == Activation::kNone) return;
  if (activation.kind == Activation::kClamp) {
    ASSAY_UNROLL
    for (Vector& value : values) value = Clamped(value, Splat(activation.alpha), Splat(activation.beta));
  } else if (activation.kind == Activation::kSilu) {
    ASSAY_UNROLL
    for (Vector& value : values) value = Silu(value);
  } else if (activation.kind == Activation::kGelu) {
    ASSAY_UNROLL
    for (Vector& value : values) value = Gelu(value);
  } else {
    ASSAY_UNROLL
    for (Vector& value : values) value = HardSwish(value, Splat(activation.alpha), Splat(activation.beta));
  }
}

}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
