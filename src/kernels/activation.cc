#include "kernels/elementwise.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector KeepingNan(Vector x, Vector result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }

// A sigmoid made from SaturatingExp never reaches 0, so the value that it multiplies must be bounded.
HWY_INLINE Vector Floored(Vector x) { return AtLeast(Splat(-86.0F), x); }

// numerator * sigmoid(x)
HWY_INLINE Vector Gated(Vector numerator, Vector x) {
  return hn::Div(numerator, hn::Add(Splat(1), SaturatingExp(hn::Neg(x))));
}

// Formula 7.1.26 of Abramowitz and Stegun, within 1.5e-7.
HWY_INLINE Vector Erf(Vector x) {
  const Vector t = hn::Div(Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.3275911F), Splat(1)));
  Vector sum = hn::MulAdd(t, Splat(1.061405429F), Splat(-1.453152027F));
  sum = hn::MulAdd(sum, t, Splat(1.421413741F));
  sum = hn::MulAdd(sum, t, Splat(-0.284496736F));
  sum = hn::MulAdd(sum, t, Splat(0.254829592F));
  return hn::CopySign(hn::NegMulAdd(hn::Mul(sum, t), SaturatingExp(hn::Neg(hn::Mul(x, x))), Splat(1)), x);
}

HWY_INLINE Vector Gelu(Vector x) {
  const Vector half = hn::Mul(x, Splat(0.5F));
  return hn::MulAdd(half, Erf(hn::Mul(x, Splat(1 / std::numbers::sqrt2_v<float>))), half);
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
HWY_INLINE Vector GeluTanh(Vector x) {
  constexpr float kScale = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return Gated(Floored(x), hn::Mul(x, hn::MulAdd(hn::Mul(x, x), Splat(0.044715F * kScale), Splat(kScale))));
}

// tanh(log(1 + e)) is n / (n + 2), where n = e (e + 2).
HWY_INLINE Vector Mish(Vector x) {
  const Vector e = SaturatingExp(AtMost(Splat(20), x));
  const Vector n = hn::Mul(e, hn::Add(e, Splat(2)));
  return hn::Mul(Floored(x), hn::Div(n, hn::Add(n, Splat(2))));
}

template <Activation::Kind kKind>
HWY_INLINE Vector Activate(Vector x, Vector alpha, Vector beta) {
  const Vector zero = Splat(0);
  switch (kKind) {
    case Activation::kNone:
      return x;
    case Activation::kClamp:
      return Clamped(x, alpha, beta);
    case Activation::kLeakyRelu:
      return hn::IfThenElse(hn::Lt(x, zero), hn::Mul(x, alpha), x);
    case Activation::kHardSigmoid:
      return Clamped(hn::MulAdd(x, alpha, beta), zero, Splat(1));
    case Activation::kHardSwish:
      return hn::Mul(x, Clamped(hn::MulAdd(x, alpha, beta), zero, Splat(1)));
    case Activation::kElu:
      return hn::IfThenElse(hn::Lt(x, zero), hn::Mul(alpha, hn::Expm1(Tag(), Clamped(x, Splat(-80), zero))),
                            x);
    case Activation::kSigmoid:
      return Gated(Splat(1), x);
    case Activation::kSilu:
      return Gated(Floored(x), x);
    case Activation::kTanh:
      return KeepingNan(x, hn::Tanh(Tag(), x));
    case Activation::kErf:
      return Erf(x);
    case Activation::kGelu:
      return Gelu(x);
    case Activation::kGeluTanh:
      return GeluTanh(x);
    case Activation::kSoftplus:
      return hn::Add(AtLeast(zero, x), hn::Log1p(Tag(), SaturatingExp(hn::Neg(hn::Abs(x)))));
    case Activation::kMish:
      return Mish(x);
    case Activation::kExp:
      return KeepingNan(x, hn::Exp(Tag(), Clamped(x, Splat(-110), Splat(100))));
    case Activation::kSqrt:
      return hn::Sqrt(x);
    case Activation::kReciprocal:
      return hn::Div(Splat(1), x);
    case Activation::kAbs:
      return hn::Abs(x);
    case Activation::kNegate:
      return hn::Neg(x);
    case Activation::kQuantize:
      return hn::Mul(Clamped(hn::Round(hn::Div(x, alpha)), hn::Neg(beta), hn::Sub(Splat(255), beta)), alpha);
    case Activation::kRound:
      return Clamped(hn::Round(x), alpha, beta);
  }
  return x;
}

template <Activation::Kind kKind>
HWY_FLATTEN void ApplyKind(const Epilogue epilogue, const Extent extent, const MatrixView<const float> input,
                           const MatrixView<const float> residual, const MatrixView<float> output) {
  const Vector alpha = Splat(epilogue.activation.alpha);
  const Vector beta = Splat(epilogue.activation.beta);
  for (int64_t row = 0; row < extent.rows; ++row) {
    ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
      Vector value = lanes.Load(input.Row(row) + column);
      if (epilogue.residual == Residual::kBeforeActivation)
        value = hn::Add(value, lanes.Load(residual.Row(row) + column));
      value = Activate<kKind>(value, alpha, beta);
      if (epilogue.residual == Residual::kAfterActivation)
        value = hn::Add(value, lanes.Load(residual.Row(row) + column));
      lanes.Store(value, output.Row(row) + column);
    });
  }
}

template <size_t... kKinds>
constexpr auto KindTable(std::index_sequence<kKinds...> /*kinds*/) {
  return std::array{&ApplyKind<static_cast<Activation::Kind>(kKinds)>...};
}

void Apply(const Epilogue& epilogue, Extent extent, MatrixView<const float> input,
           MatrixView<const float> residual, MatrixView<float> output) {
  static constexpr auto kByKind = KindTable(std::make_index_sequence<Activation::kRound + 1>());
  // Dense rows make one long one, which wastes no lanes.
  if (input.row_stride == extent.columns && output.row_stride == extent.columns &&
      (epilogue.residual == Residual::kNone || residual.row_stride == extent.columns)) {
    extent = {1, extent.rows * extent.columns};
  }
  const auto apply = kByKind[epilogue.activation.kind];
  if (extent.columns > 1 || extent.rows < kLanes || epilogue.residual != Residual::kNone)
    return apply(epilogue, extent, input, residual, output);
  // A single channel, such as a mask's, would use one lane of each vector.
  constexpr int64_t kGathered = 256;
  float values[kGathered];
  for (int64_t first = 0; first < extent.rows; first += kGathered) {
    const int64_t count = std::min(kGathered, extent.rows - first);
    for (int64_t i = 0; i < count; ++i) values[i] = *input.Row(first + i);
    apply(epilogue, {1, count}, {values}, {}, {values});
    for (int64_t i = 0; i < count; ++i) *output.Row(first + i) = values[i];
  }
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(Apply);

void ApplyEpilogue(const Epilogue& epilogue, Extent extent, MatrixView<const float> input,
                   MatrixView<const float> residual, MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(Apply)(epilogue, extent, input, residual, output);
}

}  // namespace assay
#endif
