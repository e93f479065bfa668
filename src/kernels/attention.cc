#include "kernels/attention.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

// The keys and the values of the next round. The softmax leaves the loads idle, so it fetches them.
struct Upcoming {
  const AttentionBlock& block;
  int64_t first;

  HWY_INLINE void Fetch(int64_t key) const {
    constexpr int kFloatsInLine = 16;
    for (int i = 0; i < block.key_size; i += kFloatsInLine)
      __builtin_prefetch(block.keys + ((first + key) * block.key_size) + i, 0, 2);
    for (int i = 0; i < block.value_size; i += kFloatsInLine)
      __builtin_prefetch(block.values + ((first + key) * block.value_size) + i, 0, 2);
  }
};

// Every matrix here has a row of kVectors vectors, with a lane for each query. Lanes beyond the last query
// hold anything, and are never stored.
template <int kVectors>
struct Attender {
  static constexpr int64_t kWidth = kVectors * kLanes;
  static constexpr int kTallest = 8 * kVectors + kVectors + 1 <= HWY_REGISTERS ? 8 : 6;

  // result = result * factors + left * right, or without factors just the product.
  template <int kRows, bool kIsLeftTransposed>
  HWY_NOINLINE HWY_FLATTEN static void MultiplyTile(const float* start, ptrdiff_t stride, int64_t depth,
                                                    const float* right, const float* factors, float* result) {
    MatrixView<const float> left = {start, kIsLeftTransposed ? 1 : stride, kIsLeftTransposed ? stride : 1};
    Vector sums[kRows * kVectors];
    ASSAY_UNROLL
    for (Vector& sum : sums) sum = Splat(0);
    const float* const end = right + (depth * kWidth);
    do {
      Vector columns[kVectors];
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v) columns[v] = WholeVector::Load(right + (v * kLanes));
      ASSAY_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector one = Splat(*left.Row(r));
        ASSAY_UNROLL
        for (int v = 0; v < kVectors; ++v) AddProduct(sums[(r * kVectors) + v], one, columns[v]);
      }
      left.data += left.column_stride;
    } while ((right += kWidth) != end);
    if (factors != nullptr) {
      ASSAY_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i)
        AddProduct(sums[i], WholeVector::Load(result + (i * kLanes)),
                   WholeVector::Load(factors + (i % kVectors * kLanes)));
    }
    ASSAY_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) WholeVector::Store(sums[i], result + (i * kLanes));
  }

  // `stride` is that of the left side as it lies in memory.
  template <bool kIsLeftTransposed, int kRows = kTallest>
  HWY_INLINE static void MultiplyRows(int64_t rows, const float* left, ptrdiff_t stride, int64_t depth,
                                      const float* right, const float* factors, float* result) {
    for (; rows >= kRows;
         rows -= kRows, left += kRows * (kIsLeftTransposed ? 1 : stride), result += kRows * kWidth)
      MultiplyTile<kRows, kIsLeftTransposed>(left, stride, depth, right, factors, result);
    if constexpr (kRows > 1)
      MultiplyRows<kIsLeftTransposed, (kRows > 4 ? 4 : kRows / 2)>(rows, left, stride, depth, right, factors,
                                                                   result);
  }

  HWY_INLINE static void Mask(const ScoreMask mask, const Extent extent,
                              const MatrixView<const float> operand, float* scores) {
    for (int64_t key = 0; key < extent.rows; ++key, scores += kWidth) {
      ForEachVector(extent.columns, [&](int64_t query, auto lanes) {
        const Vector score = WholeVector::Load(scores + query);
        const Vector value = lanes.Load(operand.Row(key) + query);
        const auto is_false = hn::Eq(value, Splat(0));
        const Vector filled = hn::IfThenElse(
            mask.kind == ScoreMask::kFillWhereTrue ? hn::Not(is_false) : is_false, Splat(mask.fill), score);
        WholeVector::Store(mask.kind == ScoreMask::kAdd ? hn::Add(score, value) : filled, scores + query);
      });
    }
  }

  // Turns scores into weights, relative to the new peaks. `factors` bring earlier sums to the same peaks.
  // A NaN may miss the peak, but it reaches the total.
  HWY_INLINE static void Weigh(int64_t count, float* scores, Vector (&peaks)[kVectors],
                               Vector (&totals)[kVectors], float* factors, const Upcoming& upcoming) {
    Vector highest[kVectors];
    ASSAY_UNROLL
    for (int v = 0; v < kVectors; ++v) highest[v] = peaks[v];
    for (int64_t key = 0; key < count; ++key) {
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v)
        highest[v] = hn::Max(WholeVector::Load(scores + (key * kWidth) + (v * kLanes)), highest[v]);
    }
    Vector sums[kVectors];
    ASSAY_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v] = Splat(0);
    for (int64_t key = 0; key < count; ++key) {
      upcoming.Fetch(key);
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        float* score = scores + (key * kWidth) + (v * kLanes);
        const Vector weight = VanishingExp(hn::Sub(WholeVector::Load(score), highest[v]));
        WholeVector::Store(weight, score);
        sums[v] = hn::Add(sums[v], weight);
      }
    }
    ASSAY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector factor = VanishingExp(hn::Sub(peaks[v], highest[v]));
      WholeVector::Store(factor, factors + (v * kLanes));
      totals[v] = hn::MulAdd(totals[v], factor, sums[v]);
      peaks[v] = highest[v];
    }
  }

  HWY_FLATTEN static void Run(const AttentionBlock& block, float* queries) {
    float* const sums = queries + (block.key_size * kWidth);
    float* const scores = sums + (block.value_size * kWidth);
    float* const operand = scores + (kKeysAtOnce * kWidth);
    CopyMatrix({block.key_size, block.query_count}, block.queries.Transposed(), {queries, kWidth});
    for (float* query = queries; query != sums; query += kLanes)
      WholeVector::Store(hn::Mul(WholeVector::Load(query), Splat(block.scale)), query);

    // A finite start keeps keys that are masked with minus infinity from giving NaN.
    Vector peaks[kVectors];
    Vector totals[kVectors];
    for (Vector& peak : peaks) peak = Splat(std::numeric_limits<float>::lowest());
    for (Vector& total : totals) total = Splat(0);
    HWY_ALIGN float factors[kWidth];
    for (int64_t first = 0; first < block.key_count; first += kKeysAtOnce) {
      const int64_t count = std::min<int64_t>(kKeysAtOnce, block.key_count - first);
      MultiplyRows<false>(count, block.keys + (first * block.key_size), block.key_size, block.key_size,
                          queries, nullptr, scores);
      for (const AttentionMask& mask : block.masks) {
        MatrixView<const float> by_key = mask.values.Transposed();
        by_key.data = by_key.Row(first);
        if (by_key.column_stride != 1) {
          CopyMatrix({count, block.query_count}, by_key, {operand, kWidth});
          by_key = {operand, kWidth};
        }
        Mask(mask.use, {count, block.query_count}, by_key, scores);
      }
      Weigh(count, scores, peaks, totals, factors, {block, std::min(first + count, block.key_count - count)});
      MultiplyRows<true>(block.value_size, block.values + (first * block.value_size), block.value_size, count,
                         scores, first == 0 ? nullptr : factors, sums);
    }

    for (int v = 0; v < kVectors; ++v) {
      const Vector factor = hn::Div(Splat(1), totals[v]);
      const auto is_kept = block.zeroes_nan ? hn::Gt(totals[v], Splat(0)) : hn::FirstN(Tag(), kLanes);
      for (float* sum = sums + (v * kLanes); sum < scores; sum += kWidth)
        WholeVector::Store(hn::IfThenElseZero(is_kept, hn::Mul(WholeVector::Load(sum), factor)), sum);
    }
    if (block.result.column_stride == 1) {
      CopyMatrix({block.query_count, block.value_size}, {sums, 1, kWidth}, block.result);
    } else {
      CopyMatrix({block.value_size, block.query_count}, {sums, kWidth}, block.result.Transposed());
    }
  }
};

template <int kVectors = kMostVectors>
void AttendWith(const AttentionBlock& block, float* scratch) {
  if constexpr (kVectors > 1) {
    if (DivideUp<int64_t>(block.query_count, kLanes) < kVectors)
      return AttendWith<kVectors - 1>(block, scratch);
  }
  Attender<kVectors>::Run(block, scratch);
}

void AttendAny(const AttentionBlock& block, float* scratch) { AttendWith(block, scratch); }

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(AttendAny);

void Attend(const AttentionBlock& block, float* scratch) { HWY_DYNAMIC_DISPATCH(AttendAny)(block, scratch); }

}  // namespace assay
#endif
