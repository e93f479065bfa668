#include "kernels/convert.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convert.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr int64_t kPiece = 4 * kLanes;

// Calls convert(from, to) on whole pieces of kPiece elements, and convert_vector on single vectors. What is
// strided, or left over, goes through a copy.
template <typename From, typename To, typename Convert, typename ConvertVector>
HWY_INLINE void ForEachPiece(Extent extent, const MatrixView<const From> from, const MatrixView<To> to,
                             const Convert& convert, const ConvertVector& convert_vector) {
  const bool is_contiguous = from.column_stride == 1 && to.column_stride == 1;
  if (is_contiguous && from.row_stride == extent.columns && to.row_stride == extent.columns)
    extent = {1, extent.rows * extent.columns};
  const int64_t direct = is_contiguous ? extent.columns : 0;
  for (int64_t row = 0; row < extent.rows; ++row) {
    const From* source = from.Row(row);
    To* target = to.Row(row);
    int64_t column = 0;
    for (; column + kPiece <= direct; column += kPiece) convert(source + column, target + column);
    for (; column + kLanes <= direct; column += kLanes) convert_vector(source + column, target + column);
    for (; column < extent.columns; column += kLanes) {
      From inputs[kLanes] = {};
      To results[kLanes];
      const int64_t count = std::min(kLanes, extent.columns - column);
      for (int64_t i = 0; i < count; ++i) inputs[i] = source[(column + i) * from.column_stride];
      convert_vector(inputs, results);
      for (int64_t i = 0; i < count; ++i) target[(column + i) * to.column_stride] = results[i];
    }
  }
}

template <typename From, typename To, typename ConvertVector>
HWY_INLINE void ForEachVectorOf(Extent extent, MatrixView<const From> from, MatrixView<To> to,
                                const ConvertVector& convert_vector) {
  const auto convert = [&](const From* source, To* target) HWY_ATTR {
    ASSAY_UNROLL
    for (int64_t i = 0; i < kPiece; i += kLanes) convert_vector(source + i, target + i);
  };
  ForEachPiece(extent, from, to, convert, convert_vector);
}

HWY_FLATTEN void Quantize(QuantParams quant, Extent extent, MatrixView<const float> from,
                          MatrixView<uint8_t> to) {
  const Vector scale = Splat(quant.scale);
  const auto zero = hn::Set(WholeNumbers(), quant.zero);
  const auto numbers_at = [&](const float* source) HWY_ATTR {
    const Vector steps = hn::Div(WholeVector::Load(source), scale);
    const Vector bounded =
        hn::IfThenElse(hn::Gt(steps, Splat(-256)), hn::Min(steps, Splat(256)), Splat(-256));
    return hn::Add(Nearest(bounded), zero);
  };
  ForEachPiece(
      extent, from, to,
      [&](const float* source, uint8_t* target) HWY_ATTR {
        hn::StoreU(Packed({numbers_at(source), numbers_at(source + kLanes), numbers_at(source + (2 * kLanes)),
                           numbers_at(source + (3 * kLanes))}),
                   WholeBytes(), target);
      },
      [&](const float* source, uint8_t* target)
          HWY_ATTR { hn::StoreU(hn::DemoteTo(QuarterBytes(), numbers_at(source)), QuarterBytes(), target); });
}

HWY_FLATTEN void Dequantize(QuantParams quant, Extent extent, MatrixView<const uint8_t> from,
                            MatrixView<float> to) {
  const Vector scale = Splat(quant.scale);
  const Vector zero = Splat(static_cast<float>(quant.zero));
  ForEachVectorOf(extent, from, to, [&](const uint8_t* source, float* target) HWY_ATTR {
    WholeVector::Store(hn::Mul(hn::Sub(FloatsOfBytes(hn::LoadU(QuarterBytes(), source)), zero), scale),
                       target);
  });
}

HWY_FLATTEN void RoundToBf16(Extent extent, MatrixView<const float> from, MatrixView<uint16_t> to) {
  ForEachVectorOf(extent, from, to, [](const float* source, uint16_t* target) HWY_ATTR {
    const hn::Rebind<uint16_t, Tag> bits;
    const hn::Rebind<hwy::bfloat16_t, Tag> halves;
    hn::StoreU(hn::BitCast(bits, hn::DemoteTo(halves, WholeVector::Load(source))), bits, target);
  });
}

HWY_FLATTEN Bounds Extremes(Extent extent, MatrixView<const float> values) {
  Vector least[2] = {Splat(0), Splat(0)};
  Vector greatest[2] = {Splat(0), Splat(0)};
  const auto note = [&](int chain, Vector value) HWY_ATTR {
    if (!HWY_ARCH_X86) value = hn::IfThenZeroElse(hn::IsNaN(value), value);
    least[chain] = hn::Min(value, least[chain]);  // x86 gives the second operand for a NaN.
    greatest[chain] = hn::Max(value, greatest[chain]);
  };
  for (int64_t row = 0; row < extent.rows; ++row) {
    const float* source = values.Row(row);
    int64_t column = 0;
    for (; values.column_stride == 1 && column + (2 * kLanes) <= extent.columns; column += 2 * kLanes) {
      note(0, WholeVector::Load(source + column));
      note(1, WholeVector::Load(source + column + kLanes));
    }
    for (; values.column_stride == 1 && column + kLanes <= extent.columns; column += kLanes)
      note(0, WholeVector::Load(source + column));
    for (; column < extent.columns; ++column) note(1, Splat(source[column * values.column_stride]));
  }
  return {hn::ReduceMin(Tag(), hn::Min(least[0], least[1])),
          hn::ReduceMax(Tag(), hn::Max(greatest[0], greatest[1]))};
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(Quantize);
HWY_EXPORT(Dequantize);
HWY_EXPORT(RoundToBf16);
HWY_EXPORT(Extremes);

void QuantizeRows(QuantParams quant, Extent extent, MatrixView<const float> from, MatrixView<uint8_t> to) {
  HWY_DYNAMIC_DISPATCH(Quantize)(quant, extent, from, to);
}

void DequantizeRows(QuantParams quant, Extent extent, MatrixView<const uint8_t> from, MatrixView<float> to) {
  HWY_DYNAMIC_DISPATCH(Dequantize)(quant, extent, from, to);
}

void RoundRowsToBf16(Extent extent, MatrixView<const float> from, MatrixView<uint16_t> to) {
  HWY_DYNAMIC_DISPATCH(RoundToBf16)(extent, from, to);
}

Bounds ExtremesWithZero(Extent extent, MatrixView<const float> values) {
  return HWY_DYNAMIC_DISPATCH(Extremes)(extent, values);
}

}  // namespace assay
#endif
