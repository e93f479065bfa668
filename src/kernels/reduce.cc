#include "kernels/reduce.h"

#include <algorithm>
#include <cmath>

#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

struct Sum {
  HWY_INLINE static Vector Start() { return Splat(0); }
  HWY_INLINE static Vector Join(Vector a, Vector b) { return hn::Add(a, b); }
  HWY_INLINE static Vector Across(Vector lanes) { return hn::SumOfLanes(Tag(), lanes); }
};

// For a softmax, in which a NaN reaches the sum anyway.
struct Peak {
  HWY_INLINE static Vector Start() { return Splat(-kInfinity); }
  HWY_INLINE static Vector Join(Vector a, Vector b) { return hn::Max(a, b); }
  HWY_INLINE static Vector Across(Vector lanes) { return hn::MaxOfLanes(Tag(), lanes); }
};

HWY_INLINE Vector UnlessAnyIsNan(Vector lanes, Vector result) {
  return hn::AllFalse(Tag(), hn::IsNaN(lanes)) ? result : hn::NaN(Tag());
}

struct Largest {
  HWY_INLINE static Vector Start() { return Splat(-kInfinity); }
  HWY_INLINE static Vector Join(Vector a, Vector b) { return Larger(a, b); }
  HWY_INLINE static Vector Across(Vector lanes) {
    return UnlessAnyIsNan(lanes, hn::MaxOfLanes(Tag(), lanes));
  }
};

struct Least {
  HWY_INLINE static Vector Start() { return Splat(kInfinity); }
  HWY_INLINE static Vector Join(Vector a, Vector b) { return Smaller(a, b); }
  HWY_INLINE static Vector Across(Vector lanes) {
    return UnlessAnyIsNan(lanes, hn::MinOfLanes(Tag(), lanes));
  }
};

// Joining in blocks keeps a long sum's rounding error near that of a short one.
constexpr int64_t kBlock = 128;

// Four chains hide the latency of a join.
template <typename Kind, typename Term>
HWY_INLINE Vector JoinTerms(int64_t count, const Term& term) {
  Vector total = Kind::Start();
  int64_t i = 0;
  while (i + 4 <= count) {
    Vector chains[4] = {term(i), term(i + 1), term(i + 2), term(i + 3)};
    const int64_t end = std::min(count, i + kBlock);
    for (i += 4; i + 4 <= end; i += 4) {
      ASSAY_UNROLL
      for (int chain = 0; chain < 4; ++chain) chains[chain] = Kind::Join(chains[chain], term(i + chain));
    }
    total = Kind::Join(total, Kind::Join(Kind::Join(chains[0], chains[1]), Kind::Join(chains[2], chains[3])));
  }
  for (; i < count; ++i) total = Kind::Join(total, term(i));
  return total;
}

// Joins term(column, lanes) over a row. Every lane holds the result.
template <typename Kind, typename Term>
HWY_INLINE Vector JoinRow(int64_t columns, const Term& term) {
  Vector total =
      JoinTerms<Kind>(columns / kLanes, [&](int64_t i) { return term(i * kLanes, WholeVector{}); });
  if (const auto rest = static_cast<size_t>(columns % kLanes); rest != 0) {
    const Vector last = term(columns / kLanes * kLanes, PartOfVector{rest});
    total = Kind::Join(total, hn::IfThenElse(hn::FirstN(Tag(), rest), last, Kind::Start()));
  }
  return Kind::Across(total);
}

template <typename Kind>
HWY_INLINE Vector JoinRowAt(const float* row, int64_t columns) {
  return JoinRow<Kind>(columns, [&](int64_t column, auto lanes) { return lanes.Load(row + column); });
}

template <typename Kind>
HWY_FLATTEN void ReduceBy(Over over, Extent extent, MatrixView<const float> input, float divisor,
                          MatrixView<float> output) {
  if (over == Over::kEachRow) {
    for (int64_t row = 0; row < extent.rows; ++row) {
      *output.Row(row) = hn::GetLane(JoinRowAt<Kind>(input.Row(row), extent.columns)) / divisor;
    }
    return;
  }
  ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
    const Vector total =
        JoinTerms<Kind>(extent.rows, [&](int64_t row) { return lanes.Load(input.Row(row) + column); });
    lanes.Store(hn::Div(total, Splat(divisor)), output.data + column);
  });
}

HWY_INLINE Vector Squared(Vector x) { return hn::Mul(x, x); }

// The variance is taken around the mean, in a second pass: a difference of squares would cancel.
HWY_INLINE float MeanSquareAround(Vector centre, const float* row, int64_t columns) {
  const Vector sum = JoinRow<Sum>(columns, [&](int64_t column, auto lanes) {
    return Squared(hn::Sub(lanes.Load(row + column), centre));
  });
  return hn::GetLane(sum) / static_cast<float>(columns);
}

// `output` holds the means at first.
HWY_FLATTEN void MeansToVariances(Over over, Extent extent, MatrixView<const float> input,
                                  MatrixView<float> output) {
  if (over == Over::kEachRow) {
    for (int64_t row = 0; row < extent.rows; ++row)
      *output.Row(row) = MeanSquareAround(Splat(*output.Row(row)), input.Row(row), extent.columns);
    return;
  }
  ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
    const Vector mean = lanes.Load(output.data + column);
    const Vector sum = JoinTerms<Sum>(extent.rows, [&](int64_t row) {
      return Squared(hn::Sub(lanes.Load(input.Row(row) + column), mean));
    });
    lanes.Store(hn::Div(sum, Splat(static_cast<float>(extent.rows))), output.data + column);
  });
}

void ReduceMatrix(ReduceKind kind, Over over, Extent extent, MatrixView<const float> input,
                  MatrixView<float> output) {
  const auto length = static_cast<float>(over == Over::kEachRow ? extent.columns : extent.rows);
  switch (kind) {
    case ReduceKind::kSum:
      ReduceBy<Sum>(over, extent, input, 1, output);
      break;
    case ReduceKind::kMean:
      ReduceBy<Sum>(over, extent, input, length, output);
      break;
    case ReduceKind::kVariance:
      ReduceBy<Sum>(over, extent, input, length, output);
      MeansToVariances(over, extent, input, output);
      break;
    case ReduceKind::kMax:
      ReduceBy<Largest>(over, extent, input, 1, output);
      break;
    case ReduceKind::kMin:
      ReduceBy<Least>(over, extent, input, 1, output);
      break;
  }
}

HWY_FLATTEN void SoftmaxOfRows(const Extent extent, const MatrixView<const float> input,
                               const MatrixView<float> output) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    float* result = output.Row(row);
    const Vector peak = JoinRowAt<Peak>(input.Row(row), extent.columns);
    const Vector total = JoinRow<Sum>(extent.columns, [&](int64_t column, auto lanes) {
      const Vector power = VanishingExp(hn::Sub(lanes.Load(input.Row(row) + column), peak));
      lanes.Store(power, result + column);
      return power;
    });
    const Vector factor = Splat(1 / hn::GetLane(total));
    ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
      lanes.Store(hn::Mul(lanes.Load(result + column), factor), result + column);
    });
  }
}

HWY_FLATTEN void SoftmaxOfColumns(const Extent extent, const MatrixView<const float> input,
                                  const MatrixView<float> output) {
  ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
    const Vector peak =
        JoinTerms<Peak>(extent.rows, [&](int64_t row) { return lanes.Load(input.Row(row) + column); });
    const Vector total = JoinTerms<Sum>(extent.rows, [&](int64_t row) {
      const Vector power = VanishingExp(hn::Sub(lanes.Load(input.Row(row) + column), peak));
      lanes.Store(power, output.Row(row) + column);
      return power;
    });
    const Vector factor = hn::Div(Splat(1), total);
    for (int64_t row = 0; row < extent.rows; ++row) {
      lanes.Store(hn::Mul(lanes.Load(output.Row(row) + column), factor), output.Row(row) + column);
    }
  });
}

void SoftmaxOfMatrix(Over over, Extent extent, MatrixView<const float> input, MatrixView<float> output) {
  constexpr int64_t kShortRow = 3 * kLanes;
  if (over == Over::kEachColumn) return SoftmaxOfColumns(extent, input, output);
  if (extent.columns > kShortRow || extent.rows < kLanes) return SoftmaxOfRows(extent, input, output);
  // Short rows would spend their time on sums across a vector, and waste lanes. So they are made columns.
  constexpr int64_t kRowsAtOnce = 64;
  HWY_ALIGN float turned[kShortRow * kRowsAtOnce];
  for (int64_t first = 0; first < extent.rows; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, extent.rows - first);
    CopyMatrix({extent.columns, count}, {input.Row(first), 1, input.row_stride}, {turned, kRowsAtOnce});
    SoftmaxOfColumns({extent.columns, count}, {turned, kRowsAtOnce}, {turned, kRowsAtOnce});
    CopyMatrix({count, extent.columns}, {turned, 1, kRowsAtOnce}, {output.Row(first), output.row_stride});
  }
}

// Each pass takes several rows, so that one row's square root and sums across a vector overlap the next one's
// work.
HWY_FLATTEN void Normalize(const NormParameters& given, Extent extent, MatrixView<const float> input,
                           MatrixView<float> output) {
  constexpr int64_t kRowsAtOnce = 4;
  const NormParameters parameters = given;
  const auto length = static_cast<float>(extent.columns);
  for (int64_t first = 0; first < extent.rows; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, extent.rows - first);
    float means[kRowsAtOnce] = {};
    float factors[kRowsAtOnce] = {};
    for (int64_t i = 0; parameters.centres && i < count; ++i)
      means[i] = hn::GetLane(JoinRowAt<Sum>(input.Row(first + i), extent.columns)) / length;
    for (int64_t i = 0; i < count; ++i)
      factors[i] = 1 / std::sqrt(MeanSquareAround(Splat(means[i]), input.Row(first + i), extent.columns) +
                                 parameters.epsilon);
    for (int64_t i = 0; i < count; ++i) {
      ForEachVector(extent.columns, [&](int64_t column, auto lanes) {
        const Vector unit =
            hn::Mul(hn::Sub(lanes.Load(input.Row(first + i) + column), Splat(means[i])), Splat(factors[i]));
        lanes.Store(
            hn::MulAdd(unit, lanes.Load(parameters.scale + column), lanes.Load(parameters.shift + column)),
            output.Row(first + i) + column);
      });
    }
  }
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(ReduceMatrix);
HWY_EXPORT(SoftmaxOfMatrix);
HWY_EXPORT(Normalize);

void Reduce(ReduceKind kind, Over over, Extent extent, MatrixView<const float> input,
            MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(ReduceMatrix)(kind, over, extent, input, output);
}

void Softmax(Over over, Extent extent, MatrixView<const float> input, MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(SoftmaxOfMatrix)(over, extent, input, output);
}

void NormalizeRows(const NormParameters& parameters, Extent extent, MatrixView<const float> input,
                   MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(Normalize)(parameters, extent, input, output);
}

}  // namespace assay
#endif
