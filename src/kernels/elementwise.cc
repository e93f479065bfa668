#include "kernels/elementwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

template <typename Lanes>
HWY_INLINE Vector LoadOrRepeat(const MatrixView<const float>& input, int64_t row, int64_t column,
                               Lanes lanes) {
  return input.column_stride == 0 ? Splat(*input.Row(row)) : lanes.Load(input.Row(row) + column);
}

HWY_INLINE Vector OneIf(hn::Mask<Tag> condition) { return hn::IfThenElseZero(condition, Splat(1)); }

template <typename Function>
HWY_FLATTEN void ForEachPair(const Extent extent, const MatrixView<const float> a,
                             const MatrixView<const float> b, const MatrixView<float> output,
                             const Function& function) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
      lanes.Store(function(LoadOrRepeat(a, row, column, lanes), LoadOrRepeat(b, row, column, lanes)),
                  output.Row(row) + column);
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
    case BinaryKind::kEqual:
      return run([&](Vector x, Vector y) { return OneIf(hn::Eq(x, y)); });
    case BinaryKind::kNotEqual:
      return run([&](Vector x, Vector y) { return OneIf(hn::Not(hn::Eq(x, y))); });
    case BinaryKind::kLess:
      return run([&](Vector x, Vector y) { return OneIf(hn::Lt(x, y)); });
    case BinaryKind::kLessOrEqual:
      return run([&](Vector x, Vector y) { return OneIf(hn::Le(x, y)); });
  }
}

HWY_FLATTEN void CombineThree(TernaryKind kind, const Extent extent,
                              const std::array<MatrixView<const float>, 3> inputs, const Bounds bounds,
                              const MatrixView<float> output) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
      const Vector a = LoadOrRepeat(inputs[0], row, column, lanes);
      const Vector b = LoadOrRepeat(inputs[1], row, column, lanes);
      const Vector c = LoadOrRepeat(inputs[2], row, column, lanes);
      const Vector value =
          kind == TernaryKind::kMulAdd ? hn::MulAdd(a, b, c) : hn::IfThenElse(hn::Eq(a, Splat(0)), c, b);
      lanes.Store(Clamped(value, Splat(bounds.low), Splat(bounds.high)), output.Row(row) + column);
    });
  }
}

// Short rows that lie far apart are too little for the processor's own prefetching to follow.
HWY_FLATTEN void CopyRows(const Extent extent, const MatrixView<const float> from,
                          const MatrixView<float> to) {
  constexpr int64_t kRowsAhead = 8;
  for (int64_t row = 0; row < extent.rows; ++row) {
    const float* ahead = from.Row(std::min(row + kRowsAhead, extent.rows - 1));
    ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
      __builtin_prefetch(ahead + column);
      lanes.Store(lanes.Load(from.Row(row) + column), to.Row(row) + column);
    });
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

// Returns a vector whose every block of four floats is loaded `stride` further on.
template <typename D, int kBlock = hn::MaxLanes(D()) / 4 - 1>
HWY_INLINE hn::Vec<D> LoadBlocks(D tag, const float* from, ptrdiff_t stride) {
  const auto block = hn::LoadU(hn::FixedTag<float, 4>(), from + (kBlock * stride));
  if constexpr (kBlock == 0) {
    return hn::ResizeBitCast(tag, block);
  } else {
    return hn::InsertBlock<kBlock>(LoadBlocks<D, kBlock - 1>(tag, from, stride), block);
  }
}

// Transposes four rows of one vector. Blocks of 4 x 4 are what every target can shuffle cheaply.
template <typename D>
HWY_INLINE void TransposeFour(D tag, const float* from, ptrdiff_t stride, MatrixView<float> to) {
  const auto first = LoadBlocks(tag, from, 4 * stride);
  const auto second = LoadBlocks(tag, from + stride, 4 * stride);
  const auto third = LoadBlocks(tag, from + (2 * stride), 4 * stride);
  const auto fourth = LoadBlocks(tag, from + (3 * stride), 4 * stride);
  const auto even_low = hn::InterleaveLower(tag, first, third);
  const auto odd_low = hn::InterleaveLower(tag, second, fourth);
  const auto even_high = hn::InterleaveUpper(tag, first, third);
  const auto odd_high = hn::InterleaveUpper(tag, second, fourth);
  hn::StoreU(hn::InterleaveLower(tag, even_low, odd_low), tag, to.Row(0));
  hn::StoreU(hn::InterleaveUpper(tag, even_low, odd_low), tag, to.Row(1));
  hn::StoreU(hn::InterleaveLower(tag, even_high, odd_high), tag, to.Row(2));
  hn::StoreU(hn::InterleaveUpper(tag, even_high, odd_high), tag, to.Row(3));
}

// `from` has contiguous columns, of at least four rows. The last tile in each direction overlaps the one
// before.
template <typename D>
HWY_INLINE void Transpose(D tag, const Extent extent, const MatrixView<const float> from,
                          const MatrixView<float> to) {
  constexpr int64_t kWidth = hn::MaxLanes(D());
  for (int64_t next_column = 0; next_column < extent.columns; next_column += kWidth) {
    const int64_t column = std::min(next_column, extent.columns - kWidth);
    for (int64_t next_row = 0; next_row < extent.rows; next_row += 4) {
      const int64_t row = std::min(next_row, extent.rows - 4);
      TransposeFour(tag, from.data + row + (column * from.column_stride), from.column_stride,
                    {to.Row(row) + column, to.row_stride});
    }
  }
}

void Copy(Extent extent, MatrixView<const float> from, MatrixView<float> to) {
  if (to.column_stride == 1 && from.column_stride == 1) {
    CopyRows(extent, from, to);
  } else if (to.column_stride == 1 && from.column_stride == 0) {
    ForEachPair(extent, from, from, to, [&](Vector x, Vector /*same*/) { return x; });
  } else if (to.column_stride == 1 && from.row_stride == 1 && extent.columns == 3 && to.row_stride == 3) {
    Interleave3(extent.rows, from, to);
  } else if (to.column_stride != 1 || from.row_stride != 1 || extent.rows < 4 || extent.columns < 4) {
    CopyOneByOne({}, extent, from, to);
  } else {
    if constexpr (kLanes > 4) {
      if (extent.columns >= kLanes) return Transpose(Tag(), extent, from, to);
    }
    Transpose(hn::FixedTag<float, 4>(), extent, from, to);
  }
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(Combine);
HWY_EXPORT(CombineThree);
HWY_EXPORT(Copy);

void ApplyBinary(BinaryKind kind, Extent extent, MatrixView<const float> a, MatrixView<const float> b,
                 MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(Combine)(kind, extent, a, b, output);
}

void ApplyTernary(TernaryKind kind, Extent extent, const std::array<MatrixView<const float>, 3>& inputs,
                  Bounds bounds, MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(CombineThree)(kind, extent, inputs, bounds, output);
}

void CopyMatrix(Extent extent, MatrixView<const float> from, MatrixView<float> to) {
  HWY_DYNAMIC_DISPATCH(Copy)(extent, from, to);
}

}  // namespace assay
#endif
