#include "kernels/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector KeepingNan(Vector x, Vector result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }

// Formula 7.1.26 of Abramowitz and Stegun, within 1.5e-7.
HWY_INLINE Vector Erf(Vector x) {
  const Vector t = hn::Div(Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.3275911F), Splat(1)));
  Vector sum = hn::MulAdd(t, Splat(1.061405429F), Splat(-1.453152027F));
  sum = hn::MulAdd(sum, t, Splat(1.421413741F));
  sum = hn::MulAdd(sum, t, Splat(-0.284496736F));
  sum = hn::MulAdd(sum, t, Splat(0.254829592F));
  return hn::CopySign(hn::NegMulAdd(hn::Mul(sum, t), VanishingExp(hn::Neg(hn::Mul(x, x))), Splat(1)), x);
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
HWY_INLINE Vector GeluTanh(Vector x) {
  constexpr float kScale = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return Gated(Floored(x),
               Floored(hn::Mul(x, hn::MulAdd(hn::Mul(x, x), Splat(0.044715F * kScale), Splat(kScale)))));
}

// tanh(log(1 + e)) is n / (n + 2), where n = e (e + 2).
HWY_INLINE Vector Mish(Vector x) {
  const Vector e = PowerOfTwo(hn::Mul(Clamped(x, Splat(-86), Splat(20)), Splat(kLog2E)));
  const Vector n = hn::Mul(e, hn::Add(e, Splat(2)));
  return hn::Mul(Floored(x), hn::Div(n, hn::Add(n, Splat(2))));
}

HWY_INLINE Vector Log(Vector x) {
  const Vector edge =
      hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-kInfinity), hn::Sqrt(x));  // NaN, or infinity.
  return hn::IfThenElse(hn::And(hn::Gt(x, Splat(0)), hn::IsFinite(x)), hn::Log(Tag(), x), edge);
}

// Highway's sine and cosine lose accuracy far from zero, where the C library's take over.
template <bool kIsSine>
HWY_INLINE Vector Wave(Vector x) {
  constexpr float kFarthest = 1000;
  if (HWY_LIKELY(hn::AllTrue(Tag(), hn::Le(hn::Abs(x), Splat(kFarthest)))))
    return kIsSine ? hn::Sin(Tag(), x) : hn::Cos(Tag(), x);
  float values[kLanes];
  WholeVector::Store(x, values);
  for (float& value : values) value = kIsSine ? std::sin(value) : std::cos(value);
  return WholeVector::Load(values);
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
      return HardSwish(x, alpha, beta);
    case Activation::kElu:
      return hn::IfThenElse(hn::Lt(x, zero), hn::Mul(alpha, hn::Expm1(Tag(), Clamped(x, Splat(-80), zero))),
                            x);
    case Activation::kSigmoid:
      return Gated(Splat(1), Floored(x));
    case Activation::kSilu:
      return Silu(x);
    case Activation::kTanh:
      return KeepingNan(x, hn::Tanh(Tag(), x));
    case Activation::kErf:
      return Erf(x);
    case Activation::kGelu:
      return Gelu(x);
    case Activation::kGeluTanh:
      return GeluTanh(x);
    case Activation::kSoftplus:
      return hn::Add(AtLeast(zero, x), hn::Log1p(Tag(), VanishingExp(hn::Neg(hn::Abs(x)))));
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
    case Activation::kLog:
      return Log(x);
    case Activation::kSin:
      return Wave<true>(x);
    case Activation::kCos:
      return Wave<false>(x);
    case Activation::kFloor:
      return hn::Floor(x);
    case Activation::kCeil:
      return hn::Ceil(x);
    case Activation::kTruncate:
      return hn::Add(hn::Trunc(x), zero);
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
