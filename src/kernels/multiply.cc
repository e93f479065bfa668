#include "kernels/multiply.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/arithmetic.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr int kMostRows = 8;  // Each needs a pointer in a register.

constexpr int kLineBytes = 64;

constexpr int RowsFor(int vectors) { return vectors == kMostVectors ? 6 : kMostRows; }

// Every tile reads all of a pass's weights again, so they must stay in the second-level cache.
constexpr int kPassDepth = 512;

// One range of the depth, for the rows that are still to do: each tile moves the pointers on.
struct Pass {
  MatrixView<const float> left;
  const float* const* table = nullptr;
  ptrdiff_t table_stride = 0;
  int segments = 1;
  ptrdiff_t offset = 0;  // Within each segment.
  ptrdiff_t depth = 0;
  const float* weights = nullptr;
  const float* bias = nullptr;  // Null: the sums go on from the result of the pass before.
  MatrixView<const float> addend;
  bool adds_last = false;
  Activation activation;
  MatrixView<float> result;
  size_t last_lanes = 0;

  // What to prefetch. These addresses may lie beyond their operands, so they are no pointers.
  uintptr_t weights_ahead = 0;
  ptrdiff_t weights_step = 0;  // Bytes for each row of weights used.
  ptrdiff_t left_step = 0;     // Bytes of the next tile's left rows, for each four rows of weights used.
  bool fetches_rows = false;   // The next tile's, of the result and the addend.
};

// Into the second-level cache.
HWY_INLINE void PrefetchFar(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

template <typename T>
HWY_INLINE uintptr_t AddressOfRow(const MatrixView<T>& matrix, int64_t row) {
  return reinterpret_cast<uintptr_t>(matrix.data) + (row * matrix.row_stride * sizeof(float));
}

template <int kRows, int kVectors>
struct Tile {
  static constexpr int kCount = kRows * kVectors;
  using Sums = Vector[kCount];

  // Calls body(index of a sum, its place in the matrix, lanes).
  template <typename T, typename Body>
  HWY_INLINE static void ForEachSum(MatrixView<T> matrix, size_t last_lanes, const Body& body) {
    const auto with = [&](auto last) HWY_ATTR {
      ASSAY_UNROLL
      for (int r = 0; r < kRows; ++r, matrix.data += matrix.row_stride) {
        ASSAY_UNROLL
        for (int v = 0; v + 1 < kVectors; ++v)
          body((r * kVectors) + v, matrix.data + (v * kLanes), WholeVector{});
        body((r * kVectors) + kVectors - 1, matrix.data + ((kVectors - 1) * kLanes), last);
      }
    };
    if (HWY_MEM_OPS_MIGHT_FAULT && HWY_LIKELY(last_lanes == kLanes)) return with(WholeVector{});
    with(PartOfVector{last_lanes});
  }

  HWY_INLINE static void FetchRow(const Pass& pass, int64_t row) {
    const uintptr_t result = AddressOfRow(pass.result, row);
    ASSAY_UNROLL
    for (size_t byte = 0; byte < kVectors * sizeof(Vector); byte += kLineBytes) PrefetchFar(result + byte);
    if (pass.addend.data == nullptr) return;
    const uintptr_t addend = AddressOfRow(pass.addend, row);
    ASSAY_UNROLL
    for (size_t byte = 0; byte < kVectors * sizeof(Vector); byte += kLineBytes) PrefetchFar(addend + byte);
  }

  // The index counts up to zero, which saves a register and a compare.
  HWY_INLINE static void Step(const float* const (&ends)[kRows], ptrdiff_t k, const float* weights,
                              Sums& sums) {
    Vector right[kVectors];
    ASSAY_UNROLL
    for (int v = 0; v < kVectors; ++v) right[v] = WholeVector::Load(weights + (v * kLanes));
    ASSAY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vector left = Splat(ends[r][k]);
      ASSAY_UNROLL
      for (int v = 0; kVectors > 1 && v < kVectors; ++v) AddProduct(sums[(r * kVectors) + v], left, right[v]);
      if (kVectors == 1) sums[r] = hn::MulAdd(left, right[0], sums[r]);  // Which can take the broadcast in.
    }
  }

  HWY_INLINE static void Accumulate(Pass& pass, Sums& sums) {
    constexpr ptrdiff_t kWidth = kVectors * kLanes;
    const float* weights = pass.weights;
    uintptr_t ahead = pass.weights_ahead;
    uintptr_t left_ahead =
        pass.left_step == 0 ? reinterpret_cast<uintptr_t>(&pass) : AddressOfRow(pass.left, kRows);
    // The next tile's rows are fetched a few lines at a time: a burst would stall on the core's few miss
    // buffers.
    int64_t fetched = pass.fetches_rows ? kRows : 2 * kRows;
    for (int segment = 0; segment < pass.segments; ++segment) {
      const float* ends[kRows];
      const ptrdiff_t end = pass.offset + pass.depth;
      if (pass.table == nullptr) {
        ends[0] = pass.left.data + end;
        ASSAY_UNROLL
        for (int r = 1; r < kRows; ++r) ends[r] = ends[r - 1] + pass.left.row_stride;
      } else {
        ASSAY_UNROLL
        for (int r = 0; r < kRows; ++r) ends[r] = pass.table[(segment * pass.table_stride) + r] + end;
      }
      ptrdiff_t k = -pass.depth;
      // Decoding, not arithmetic, is the limit on a core that runs two threads. Most rows are in tall tiles.
      if (kRows + 1 >= RowsFor(kVectors) && HWY_LIKELY(pass.weights_step <= kLineBytes / 4)) {
        for (; k <= -4;
             k += 4, weights += 4 * kWidth, ahead += 4 * pass.weights_step, left_ahead += pass.left_step) {
          asm(""
              : "+r"(k), "+r"(weights), "+r"(ahead),
                "+r"(left_ahead));  // Or their last values are worked out anew.
          PrefetchFar(ahead);
          PrefetchFar(left_ahead);
          PrefetchFar(left_ahead + kLineBytes);
          if (HWY_UNLIKELY(fetched < 2 * kRows)) FetchRow(pass, fetched++);
          ASSAY_UNROLL
          for (int i = 0; i < 4; ++i) Step(ends, k + i, weights + (i * kWidth), sums);
        }
      }
      for (; k != 0; ++k, weights += kWidth, ahead += pass.weights_step) {
        asm("" : "+r"(k), "+r"(weights), "+r"(ahead));
        PrefetchFar(ahead);
        Step(ends, k, weights, sums);
      }
    }
    while (fetched < 2 * kRows) FetchRow(pass, fetched++);
    pass.weights_ahead = ahead;
  }

  // One tile for each call: in a loop, the activations' constants would take registers that the sums need.
  HWY_FLATTEN static void Run(Pass& pass) {
    Sums sums;
    if (HWY_LIKELY(pass.bias != nullptr)) {
      ASSAY_UNROLL
      for (int i = 0; i < kCount; ++i) sums[i] = WholeVector::Load(pass.bias + (i % kVectors * kLanes));
    } else {
      ForEachSum(pass.result, pass.last_lanes,
                 [&](int i, const float* from, auto lanes) { sums[i] = lanes.Load(from); });
    }
    Accumulate(pass, sums);

    const auto add = [&](int i, const float* from, auto lanes) {
      sums[i] = hn::Add(sums[i], lanes.Load(from));
    };
    if (pass.addend.data != nullptr && !pass.adds_last) ForEachSum(pass.addend, pass.last_lanes, add);
    ActivateAll(pass.activation, sums);
    if (pass.addend.data != nullptr && pass.adds_last) ForEachSum(pass.addend, pass.last_lanes, add);
    ForEachSum(pass.result, pass.last_lanes, [&](int i, float* to, auto lanes) { lanes.Store(sums[i], to); });

    pass.left.data = pass.left.Row(kRows);
    pass.addend.data = pass.addend.Row(kRows);
    pass.result.data = pass.result.Row(kRows);
    if (pass.table != nullptr) pass.table += kRows;
  }
};

template <int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{&Tile<std::min((kIndex % kMostRows) + 1, RowsFor((kIndex / kMostRows) + 1)),
                          (kIndex / kMostRows) + 1>::Run...};
}

// Rows are shared evenly between tiles: a last tile of one row would take as long as one of two.
void RunPass(const Matmul& matmul, Pass pass, int vectors, bool is_last) {
  static constexpr auto kTiles = TileTable(std::make_integer_sequence<int, kMostVectors * kMostRows>());
  const auto rows = static_cast<int>(matmul.extent.rows);
  const int tiles = DivideUp(rows, RowsFor(vectors));
  const int fewest = rows / tiles;
  const int with_one_more = rows % tiles;

  if (is_last) {
    pass.addend = matmul.addend;
    pass.adds_last = matmul.adds_last;
    pass.activation = matmul.activation;
  }
  const ptrdiff_t depth = pass.segments * pass.depth;
  pass.weights_ahead = matmul.prefetch
                           ? reinterpret_cast<uintptr_t>(pass.weights + (depth * vectors * kLanes))
                           : reinterpret_cast<uintptr_t>(&matmul);
  if (matmul.prefetch)
    pass.weights_step = std::min(kLineBytes, DivideUp<int>(vectors * sizeof(Vector), tiles));
  pass.fetches_rows = pass.addend.data != nullptr || (pass.bias != nullptr && matmul.prefetch_result);
  const ptrdiff_t tile_bytes = RowsFor(vectors) * matmul.left.row_stride * ptrdiff_t{sizeof(float)};
  if (matmul.prefetch_left && tile_bytes > 0 && 2 * tile_bytes <= kLineBytes * depth)
    pass.left_step = DivideUp(4 * tile_bytes, depth);

  const auto* by_rows = &kTiles[size_t{kMostRows} * (vectors - 1)];
  for (int tile = 0; tile < tiles; ++tile) by_rows[tile < with_one_more ? fewest : fewest - 1](pass);
}

void MultiplyPanel(const Matmul& matmul) {
  static constexpr std::array<float, kMostVectors * kLanes> kNoBias = {};
  const auto vectors = static_cast<int>(DivideUp(matmul.extent.columns, kLanes));
  Pass pass = {.left = matmul.left,
               .table = matmul.table,
               .table_stride = matmul.extent.rows,
               .segments = matmul.segments,
               .depth = matmul.depth,
               .weights = matmul.panel,
               .bias = matmul.bias == nullptr ? kNoBias.data() : matmul.bias,
               .result = matmul.result,
               .last_lanes = static_cast<size_t>(matmul.extent.columns - ((vectors - 1) * kLanes))};
  if (matmul.segments * matmul.depth <= kPassDepth) return RunPass(matmul, pass, vectors, true);
  const int depth_step = DivideUp(matmul.depth, DivideUp(matmul.depth, kPassDepth));
  const int segment_step = std::max(1, kPassDepth / matmul.depth);
  for (int first = 0; first < matmul.segments; first += segment_step) {
    pass.segments = std::min(segment_step, matmul.segments - first);
    if (matmul.table != nullptr) pass.table = matmul.table + (first * pass.table_stride);
    for (pass.offset = 0; pass.offset < matmul.depth; pass.offset += depth_step) {
      pass.depth = std::min<ptrdiff_t>(depth_step, matmul.depth - pass.offset);
      RunPass(matmul, pass, vectors,
              first + pass.segments == matmul.segments && pass.offset + pass.depth == matmul.depth);
      pass.weights += pass.segments * pass.depth * vectors * kLanes;
      pass.bias = nullptr;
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
  if (limit != nullptr && *limit == '1')
    hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR);
  return limit != nullptr;
}();

}  // namespace

void Multiply(const Matmul& matmul) { HWY_DYNAMIC_DISPATCH(MultiplyPanel)(matmul); }

VectorUnit CurrentVectorUnit() { return HWY_DYNAMIC_DISPATCH(DescribeTarget)(); }

std::vector<int64_t> AvailableTargets() { return hwy::SupportedAndGeneratedTargets(); }

}  // namespace assay
#endif
