#include "kernels/requantize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/requantize.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/activation-inl.h"
#include "kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

// Four vectors of floats make one of bytes.
constexpr int kGroup = 4;

// In a linear job, all but a clamp is a sum of products, so the result's own scale is folded into their
// factors, and the clamp is applied to the bytes.
enum class Kind : uint8_t { kLinear, kLinearWithResidual, kAny };

Kind KindOf(const Requantization& job) {
  const auto [activation, residual] = job.epilogue;
  const bool is_linear = job.result.quant && job.scales != nullptr &&
                         residual != Residual::kAfterActivation &&
                         (activation.kind == Activation::kNone || activation.kind == Activation::kClamp);
  return !is_linear ? Kind::kAny : residual == Residual::kNone ? Kind::kLinear : Kind::kLinearWithResidual;
}

HWY_INLINE void ActivateGroup(const Activation& activation, Vector (&values)[kGroup]) {
  if (IsAppliedInRegisters(activation)) return ActivateAll(activation, values);
  if (activation.kind == Activation::kQuantize) {
    const Vector inverse = Splat(1 / activation.alpha);
    ASSAY_UNROLL
    for (Vector& value : values) {
      value =
          Clamped(hn::Round(hn::Mul(value, inverse)), Splat(-activation.beta), Splat(255 - activation.beta));
      value = hn::Mul(value, Splat(activation.alpha));
    }
    return;
  }
  float floats[kGroup * kLanes];
  for (int i = 0; i < kGroup; ++i) WholeVector::Store(values[i], floats + (i * kLanes));
  ApplyEpilogue({activation}, {1, kGroup * kLanes}, {floats}, {}, {floats});
  for (int i = 0; i < kGroup; ++i) values[i] = WholeVector::Load(floats + (i * kLanes));
}

// A strip of kVectors columns of vectors. A group takes as many of its rows as fit.
template <Kind kKind, int kVectors>
class Strip {
 public:
  static constexpr int kRows = kGroup / kVectors;
  static constexpr int kUsed = kRows * kVectors;

  HWY_INLINE Strip(const Requantization& job, int64_t column)
      : sums_{job.sums.data + column, job.sums.row_stride},
        epilogue_(job.epilogue),
        residual_(job.residual.From(0, column)),
        result_(job.result.From(0, column)),
        columns_(std::min(job.extent.columns - column, kVectors * kLanes)),
        are_floats_(job.scales == nullptr) {
    const QuantParams quant = result_.quant.value_or(QuantParams());
    const QuantParams added = residual_.quant.value_or(QuantParams());
    const float inverse = 1 / quant.scale;
    const float factor = kKind == Kind::kAny ? 1 : inverse;
    inverse_ = Splat(inverse);
    zero_ = Splat(static_cast<float>(quant.zero));
    residual_scale_ = Splat(added.scale * factor);
    residual_shift_ = Splat(-static_cast<float>(added.zero) * added.scale * factor);
    for (int v = 0; v < kVectors; ++v) {
      const int64_t first = column + (v * kLanes);
      scales_[v] = are_floats_
                       ? Splat(1)
                       : hn::Mul(WholeVector::Load(job.scales + first), Splat(job.input_scale * factor));
      bias_[v] = WholeVector::Load(job.bias + first);
      if (kKind != Kind::kAny) bias_[v] = hn::MulAdd(bias_[v], inverse_, zero_);
      if (kKind == Kind::kLinearWithResidual) bias_[v] = hn::Add(bias_[v], residual_shift_);
    }
    const Bounds bounds = kKind == Kind::kAny ? Bounds() : BoundsOf(epilogue_.activation);
    const auto byte_of = [&](float bound) HWY_ATTR {
      return Clamped(hn::MulAdd(Splat(bound), inverse_, zero_), Splat(0), Splat(255));
    };
    high_ = byte_of(bounds.high);
    low_ = hn::Set(WholeBytes(),
                   static_cast<uint8_t>(hn::GetLane(Nearest(hn::Min(byte_of(bounds.low), high_)))));
  }

  HWY_INLINE void Run(int64_t rows) const {
    int64_t row = 0;
    for (; columns_ == kVectors * kLanes && row + kRows <= rows; row += kRows) RunGroup<true>(row, kRows);
    for (; row < rows; row += kRows) RunGroup<false>(row, std::min<int64_t>(kRows, rows - row));
  }

 private:
  HWY_INLINE size_t LanesOf(int vector) const { return std::min(kLanes, columns_ - (vector * kLanes)); }

  template <bool kIsWhole>
  HWY_INLINE Vector LoadResidual(int64_t row, int vector) const {
    const std::byte* from = residual_.data + (row * residual_.row_bytes);
    if (!residual_.quant) {
      const float* floats = reinterpret_cast<const float*>(from) + (vector * kLanes);
      return kIsWhole ? WholeVector::Load(floats) : PartOfVector{LanesOf(vector)}.Load(floats);
    }
    const uint8_t* bytes = reinterpret_cast<const uint8_t*>(from) + (vector * kLanes);
    return FloatsOfBytes(kIsWhole ? hn::LoadU(QuarterBytes(), bytes)
                                  : hn::LoadN(QuarterBytes(), bytes, LanesOf(vector)));
  }

  template <bool kIsWhole>
  HWY_INLINE void RunGroup(int64_t first, int64_t count) const {
    // Rows beyond the count repeat the last.
    const auto row_of = [&](int i) {
      return first + (kIsWhole ? i / kVectors : std::min<int64_t>(i / kVectors, count - 1));
    };
    Vector values[kGroup];
    ASSAY_UNROLL
    for (int i = 0; i < kGroup; ++i) {
      const int used = i % kUsed;
      const auto sums = hn::LoadU(WholeNumbers(), sums_.Row(row_of(used)) + (used % kVectors * kLanes));
      const bool is_float = kKind == Kind::kAny && are_floats_;
      values[i] = hn::MulAdd(is_float ? hn::BitCast(Tag(), sums) : hn::ConvertTo(Tag(), sums),
                             scales_[used % kVectors], bias_[used % kVectors]);
    }
    const auto add_residual = [&]() HWY_ATTR {
      ASSAY_UNROLL
      for (int i = 0; i < kUsed; ++i) {
        if (kKind == Kind::kAny) values[i] = hn::Add(values[i], residual_shift_);
        values[i] = hn::MulAdd(LoadResidual<kIsWhole>(row_of(i), i % kVectors), residual_scale_, values[i]);
      }
    };
    if (kKind == Kind::kLinearWithResidual) add_residual();
    if constexpr (kKind == Kind::kAny) {
      if (epilogue_.residual == Residual::kBeforeActivation) add_residual();
      ActivateGroup(epilogue_.activation, values);
      if (epilogue_.residual == Residual::kAfterActivation) add_residual();
      if (!result_.quant) return StoreFloats<kIsWhole>(values, first, count);
      ASSAY_UNROLL
      for (Vector& value : values) value = hn::MulAdd(value, inverse_, zero_);
    }
    hn::Vec<WholeNumbers> numbers[kGroup];
    ASSAY_UNROLL
    for (int i = 0; i < kGroup; ++i) numbers[i] = Nearest(hn::Min(values[i], high_));
    StoreBytes<kIsWhole>(hn::Max(Packed(numbers), low_), first, count);
  }

  template <bool kIsWhole>
  HWY_INLINE void StoreFloats(const Vector (&values)[kGroup], int64_t first, int64_t count) const {
    ASSAY_UNROLL
    for (int i = 0; i < kUsed; ++i) {
      if (!kIsWhole && i / kVectors >= count) break;
      float* to = reinterpret_cast<float*>(result_.data + ((first + (i / kVectors)) * result_.row_bytes)) +
                  (i % kVectors * kLanes);
      kIsWhole ? WholeVector::Store(values[i], to) : PartOfVector{LanesOf(i % kVectors)}.Store(values[i], to);
    }
  }

  template <bool kIsWhole>
  HWY_INLINE void StoreBytes(hn::Vec<WholeBytes> bytes, int64_t first, int64_t count) const {
    auto* to = reinterpret_cast<uint8_t*>(result_.data + (first * result_.row_bytes));
    if constexpr (kIsWhole && kVectors == 4) {
      hn::StoreU(bytes, WholeBytes(), to);
    } else if constexpr (kIsWhole && kVectors == 2) {
      const hn::Half<WholeBytes> half;
      hn::StoreU(hn::LowerHalf(half, bytes), half, to);
      hn::StoreU(hn::UpperHalf(half, bytes), half, to + result_.row_bytes);
    } else {
      alignas(64) uint8_t all[kGroup * kLanes];
      hn::Store(bytes, WholeBytes(), all);
      for (int row = 0; row < (kIsWhole ? kRows : count); ++row) {
        std::memcpy(to + (row * result_.row_bytes), all + (row * kVectors * kLanes),
                    kIsWhole ? kVectors * kLanes : columns_);
      }
    }
  }

  Vector scales_[kVectors];
  Vector bias_[kVectors];
  Vector residual_scale_;
  Vector residual_shift_;
  Vector inverse_;
  Vector zero_;
  Vector high_;
  hn::Vec<WholeBytes> low_;
  MatrixView<const RawSum> sums_;
  Epilogue epilogue_;
  StoredMatrix residual_;
  StoredMatrix result_;
  int64_t columns_;
  bool are_floats_;
};

template <Kind kKind, int kVectors>
HWY_FLATTEN void RunStrip(const Requantization& job, int64_t column) {
  Strip<kKind, kVectors>(job, column).Run(job.extent.rows);
}

void RequantizeStrips(const Requantization& job) {
  static constexpr auto kStrips = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&RunStrip<static_cast<Kind>(kIndex / kGroup), (kIndex % kGroup) + 1>...};
  }(std::make_integer_sequence<int, 3 * kGroup>());
  const auto* by_vectors = &kStrips[static_cast<size_t>(KindOf(job)) * kGroup];
  for (int64_t column = 0; column < job.extent.columns; column += kGroup * kLanes)
    by_vectors[std::min<int64_t>(kGroup, DivideUp(job.extent.columns - column, kLanes)) - 1](job, column);
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(RequantizeStrips);

void Requantize(const Requantization& job) { HWY_DYNAMIC_DISPATCH(RequantizeStrips)(job); }

}  // namespace assay
#endif
