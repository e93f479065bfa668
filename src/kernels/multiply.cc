#include "kernels/multiply.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/arithmetic.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr int kMostVectors = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr int kMostRows = 8;  // Each needs a pointer in a register.

constexpr int kLineBytes = 64;
constexpr int kFloatsInLine = kLineBytes / sizeof(float);

constexpr int RowsFor(int vectors) { return vectors == kMostVectors ? 6 : kMostRows; }

// Every tile reads all of a pass's weights again, so they must stay in the second-level cache.
constexpr int kPassDepth = 512;

// A range of the depth.
struct Pass {
  int first_segment = 0;
  int end_segment = 0;
  int offset = 0;  // Within each segment.
  int depth = 0;
  bool is_first = true;
  bool is_last = true;
  const float* weights = nullptr;
  ptrdiff_t prefetch_step = 0;  // Bytes for each row of weights used.
};

// Into the second-level cache. The address may lie beyond the weights, so it is no pointer.
HWY_INLINE void PrefetchFar(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

template <int kRows, int kVectors>
HWY_INLINE void StartSums(const Matmul& matmul, const Pass& pass, int64_t row,
                          Vector (&sums)[kRows][kVectors]) {
  const PartOfVector last{static_cast<size_t>(matmul.extent.columns - ((kVectors - 1) * kLanes))};
  if (pass.is_first) {
    ASSAY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector bias = matmul.bias == nullptr ? Splat(0) : WholeVector::Load(matmul.bias + (v * kLanes));
      ASSAY_UNROLL
      for (int r = 0; r < kRows; ++r) sums[r][v] = bias;
    }
    return;
  }
  ASSAY_UNROLL
  for (int r = 0; r < kRows; ++r) {
    ASSAY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const float* from = matmul.result.Row(row + r) + (v * kLanes);
      sums[r][v] = v + 1 < kVectors || last.count == kLanes ? WholeVector::Load(from) : last.Load(from);
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void StoreSums(const Matmul& matmul, const Pass& pass, int64_t row,
                          Vector (&sums)[kRows][kVectors]) {
  const int64_t rest = matmul.extent.columns - ((kVectors - 1) * kLanes);
  if (pass.is_last && matmul.addend.data != nullptr) {
    const MatrixView<const float> addend = {matmul.addend.Row(row), matmul.addend.row_stride};
    ASSAY_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      const float* from = addend.Row(i / kVectors) + (i % kVectors * kLanes);
      const bool is_whole = i % kVectors + 1 < kVectors || rest == kLanes;
      Vector& sum = sums[i / kVectors][i % kVectors];
      sum = hn::Add(sum,
                    is_whole ? WholeVector::Load(from) : PartOfVector{static_cast<size_t>(rest)}.Load(from));
    }
  }
  if (pass.is_last && (matmul.bounds.low != -kInfinity || matmul.bounds.high != kInfinity)) {
    const Vector low = Splat(matmul.bounds.low);
    const Vector high = Splat(matmul.bounds.high);
    ASSAY_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = Clamped(sums[i / kVectors][i % kVectors], low, high);
    }
  }
  const MatrixView<float> result = {matmul.result.Row(row), matmul.result.row_stride};
  const auto store = [&](auto last) HWY_ATTR {
    ASSAY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      ASSAY_UNROLL
      for (int v = 0; v + 1 < kVectors; ++v) WholeVector::Store(sums[r][v], result.Row(r) + (v * kLanes));
      last.Store(sums[r][kVectors - 1], result.Row(r) + ((kVectors - 1) * kLanes));
    }
  };
  rest == kLanes ? store(WholeVector{}) : store(PartOfVector{static_cast<size_t>(rest)});
}

template <int kRows, int kVectors>
HWY_FLATTEN void MultiplyTile(const Matmul& matmul, const Pass& pass, int64_t row, uintptr_t ahead) {
  Vector sums[kRows][kVectors];
  StartSums(matmul, pass, row, sums);
  if (pass.is_last && matmul.addend.data != nullptr) {
    ASSAY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      ASSAY_UNROLL
      for (int column = 0; column < kVectors * kLanes; column += kFloatsInLine)
        hwy::Prefetch(matmul.addend.Row(row + r) + column);
    }
  }
  const float* weights = pass.weights;
  const ptrdiff_t depth = pass.depth;
  const ptrdiff_t prefetch_step = pass.prefetch_step;
  for (int segment = pass.first_segment; segment < pass.end_segment; ++segment) {
    const float* ends[kRows];  // The index counts up to zero, which saves a register and a compare.
    ASSAY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const float* start = matmul.table == nullptr ? matmul.left.Row(row + r)
                                                   : matmul.table[(segment * matmul.extent.rows) + row + r];
      ends[r] = start + pass.offset + depth;
    }
    const auto step = [&](ptrdiff_t k) HWY_ATTR {
      Vector right[kVectors];
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v) right[v] = WholeVector::Load(weights + (v * kLanes));
      weights += kVectors * kLanes;
      ASSAY_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector left = Splat(ends[r][k]);
        ASSAY_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
      }
    };
    ptrdiff_t k = -depth;
    // Decoding, not arithmetic, is the limit on a core that runs two threads. Most rows are in tall tiles.
    if (kRows + 1 >= RowsFor(kVectors) && prefetch_step <= kLineBytes / 4) {
      for (; k + 4 <= 0; k += 4, ahead += 4 * prefetch_step) {
        PrefetchFar(ahead);
        ASSAY_UNROLL
        for (int i = 0; i < 4; ++i) step(k + i);
      }
    }
    for (; k != 0; ++k, ahead += prefetch_step) {
      PrefetchFar(ahead);
      step(k);
    }
  }
  StoreSums(matmul, pass, row, sums);
}

using TileFunction = void (*)(const Matmul&, const Pass&, int64_t, uintptr_t);

template <int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array<TileFunction, sizeof...(kIndex)>{
      &MultiplyTile<std::min((kIndex % kMostRows) + 1, RowsFor((kIndex / kMostRows) + 1)),
                    (kIndex / kMostRows) + 1>...};
}

// Rows are shared evenly between tiles: a last tile of one row would take as long as one of two.
void RunPass(const Matmul& matmul, Pass pass, int vectors) {
  static constexpr auto kTiles = TileTable(std::make_integer_sequence<int, kMostVectors * kMostRows>());
  const auto rows = static_cast<int>(matmul.extent.rows);
  const int tiles = DivideUp(rows, RowsFor(vectors));
  const int fewest = rows / tiles;
  const int with_one_more = rows % tiles;

  const ptrdiff_t depth = ptrdiff_t{pass.end_segment - pass.first_segment} * pass.depth;
  auto ahead = reinterpret_cast<uintptr_t>(matmul.prefetch ? pass.weights + (depth * vectors * kLanes)
                                                           : &matmul.bounds.low);
  if (matmul.prefetch)
    pass.prefetch_step = std::min(kLineBytes, DivideUp<int>(vectors * sizeof(Vector), tiles));
  for (int tile = 0, row = 0; tile < tiles; ++tile) {
    const int count = tile < with_one_more ? fewest + 1 : fewest;
    kTiles[((vectors - 1) * kMostRows) + count - 1](matmul, pass, row, ahead);
    row += count;
    ahead += depth * pass.prefetch_step;
  }
}

void MultiplyPanel(const Matmul& matmul) {
  const auto vectors = static_cast<int>(DivideUp(matmul.extent.columns, kLanes));
  if (matmul.segments * matmul.depth <= kPassDepth) {
    RunPass(matmul, {.end_segment = matmul.segments, .depth = matmul.depth, .weights = matmul.panel},
            vectors);
    return;
  }
  const int depth_step = DivideUp(matmul.depth, DivideUp(matmul.depth, kPassDepth));
  const int segment_step = std::max(1, kPassDepth / matmul.depth);
  Pass pass{.weights = matmul.panel};
  for (; pass.first_segment < matmul.segments; pass.first_segment += segment_step) {
    pass.end_segment = std::min(matmul.segments, pass.first_segment + segment_step);
    for (pass.offset = 0; pass.offset < matmul.depth; pass.offset += depth_step) {
      pass.depth = std::min(depth_step, matmul.depth - pass.offset);
      pass.is_last = pass.end_segment == matmul.segments && pass.offset + pass.depth == matmul.depth;
      RunPass(matmul, pass, vectors);
      pass.weights += int64_t{pass.end_segment - pass.first_segment} * pass.depth * vectors * kLanes;
      pass.is_first = false;
    }
  }
}

VectorUnit DescribeTarget() {
  const std::string name = HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
  return {name.starts_with("NEON") ? "NEON" : name, kLanes, kMostVectors * kLanes};
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(MultiplyPanel);
HWY_EXPORT(DescribeTarget);

namespace {

// For measuring and verifying on one machine what an older one would run.
[[maybe_unused]] const bool kIsLimited = [] {
  const char* limit = std::getenv("ASSAY_NO_AVX512");
  if (limit != nullptr && *limit == '1') hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL);
  return limit != nullptr;
}();

}  // namespace

void Multiply(const Matmul& matmul) { HWY_DYNAMIC_DISPATCH(MultiplyPanel)(matmul); }

VectorUnit CurrentVectorUnit() { return HWY_DYNAMIC_DISPATCH(DescribeTarget)(); }

std::vector<int64_t> AvailableTargets() { return hwy::SupportedAndGeneratedTargets(); }

}  // namespace assay
#endif
