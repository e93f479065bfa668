#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

template <typename Function>
HWY_FLATTEN void ForEachPair(const Extent extent, const MatrixView<const float> a,
                             const MatrixView<const float> b, const MatrixView<float> output,
                             const Function& function) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
      const Vector left = a.column_stride == 0 ? Splat(*a.Row(row)) : lanes.Load(a.Row(row) + column);
      const Vector right = b.column_stride == 0 ? Splat(*b.Row(row)) : lanes.Load(b.Row(row) + column);
      lanes.Store(function(left, right), output.Row(row) + column);
    });
  }
}

void Combine(BinaryKind kind, Extent extent, MatrixView<const float> a, MatrixView<const float> b,
             MatrixView<float> output) {
  const auto run = [&](const auto& function) { ForEachPair(extent, a, b, output, function); };
  switch (kind) {
    case BinaryKind::kAdd:
      return run([&](Vector x, Vector y) { return hn::Add(x, y); });
    case BinaryKind::kSub:
      return run([&](Vector x, Vector y) { return hn::Sub(x, y); });
    case BinaryKind::kMul:
      return run([&](Vector x, Vector y) { return hn::Mul(x, y); });
    case BinaryKind::kDiv:
      return run([&](Vector x, Vector y) { return hn::Div(x, y); });
    case BinaryKind::kMin:
      return run([&](Vector x, Vector y) { return Smaller(x, y); });
    case BinaryKind::kMax:
      return run([&](Vector x, Vector y) { return Larger(x, y); });
    case BinaryKind::kPRelu:
      return run([&](Vector x, Vector y) { return hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Mul(x, y), x); });
  }
}

void CopyOneByOne(Extent first, Extent end, MatrixView<const float> from, MatrixView<float> to) {
  for (int64_t row = first.rows; row < end.rows; ++row) {
    for (int64_t column = first.columns; column < end.columns; ++column) {
      to.Row(row)[column * to.column_stride] = from.Row(row)[column * from.column_stride];
    }
  }
}

// Three planes into pixels: the first step of most models.
void Interleave3(int64_t pixels, MatrixView<const float> from, MatrixView<float> to) {
  int64_t pixel = 0;
  for (; pixel + kLanes <= pixels; pixel += kLanes) {
    const auto plane = [&](int index) {
      return WholeVector::Load(from.data + pixel + (index * from.column_stride));
    };
    hn::StoreInterleaved3(plane(0), plane(1), plane(2), Tag(), to.Row(pixel));
  }
  CopyOneByOne({pixel, 0}, {pixels, 3}, from, to);
}

// `from` has contiguous columns of rows. Blocks of 4 x 4 are what every target can shuffle cheaply.
void Transpose(Extent extent, MatrixView<const float> from, MatrixView<float> to) {
  const hn::FixedTag<float, 4> four;
  const Extent blocked = {extent.rows / 4 * 4, extent.columns / 4 * 4};
  for (int64_t row = 0; row < blocked.rows; row += 4) {
    for (int64_t column = 0; column < blocked.columns; column += 4) {
      const auto load = [&](int i) {
        return hn::LoadU(four, from.data + row + ((column + i) * from.column_stride));
      };
      const auto even_low = hn::InterleaveLower(four, load(0), load(2));
      const auto odd_low = hn::InterleaveLower(four, load(1), load(3));
      const auto even_high = hn::InterleaveUpper(four, load(0), load(2));
      const auto odd_high = hn::InterleaveUpper(four, load(1), load(3));
      hn::StoreU(hn::InterleaveLower(four, even_low, odd_low), four, to.Row(row) + column);
      hn::StoreU(hn::InterleaveUpper(four, even_low, odd_low), four, to.Row(row + 1) + column);
      hn::StoreU(hn::InterleaveLower(four, even_high, odd_high), four, to.Row(row + 2) + column);
      hn::StoreU(hn::InterleaveUpper(four, even_high, odd_high), four, to.Row(row + 3) + column);
    }
  }
  CopyOneByOne({0, blocked.columns}, {blocked.rows, extent.columns}, from, to);
  CopyOneByOne({blocked.rows, 0}, extent, from, to);
}

void Copy(Extent extent, MatrixView<const float> from, MatrixView<float> to) {
  if (to.column_stride == 1 && (from.column_stride == 0 || from.column_stride == 1)) {
    ForEachPair(extent, from, from, to, [&](Vector x, Vector /*same*/) { return x; });
  } else if (to.column_stride != 1 || from.row_stride != 1) {
    CopyOneByOne({}, extent, from, to);
  } else if (extent.columns == 3 && to.row_stride == 3) {
    Interleave3(extent.rows, from, to);
  } else {
    Transpose(extent, from, to);
  }
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(Combine);
HWY_EXPORT(Copy);

void ApplyBinary(BinaryKind kind, Extent extent, MatrixView<const float> a, MatrixView<const float> b,
                 MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(Combine)(kind, extent, a, b, output);
}

void CopyMatrix(Extent extent, MatrixView<const float> from, MatrixView<float> to) {
  HWY_DYNAMIC_DISPATCH(Copy)(extent, from, to);
}

}  // namespace assay
#endif
