// The loops of a RunMatmul, for any arithmetic. Compiled once for each target.
//
// An Arithmetic has kMostRows, kRunWords, Start(matmul, column) for a vector of first sums, and AddRun(rows,
// offsets, weights, sums) for a whole tile. With runs of more than two words, the sums are left in memory.
#if defined(ASSAY_KERNELS_RUN_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ASSAY_KERNELS_RUN_TILES_INL_H
#undef ASSAY_KERNELS_RUN_TILES_INL_H
#else
#define ASSAY_KERNELS_RUN_TILES_INL_H
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/dot-inl.h"
#include "kernels/run_matmul.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {

inline constexpr ptrdiff_t kVectorBytes = kLanes * 4;

// Walks through whatever follows the panel, to fetch it in time. That may lie beyond all weights.
struct Lookahead {
  uintptr_t address = 0;
  ptrdiff_t step = 0;
};

template <typename Arithmetic, int kRows, int kVectors>
HWY_FLATTEN void MultiplyRunTiles(const RunMatmul& matmul, int64_t first, int64_t tiles,
                                  Lookahead& lookahead) {
  constexpr int kWords = Arithmetic::kRunWords;
  const int32_t* const offsets = matmul.offsets.data() + matmul.offsets.size();
  const ptrdiff_t words = std::ssize(matmul.offsets);
  const std::byte* const panel = matmul.panel;
  const uint8_t* const* next_rows = &matmul.rows[first];
  RawSum* target = matmul.sums + (first * kVectors * kLanes);
  alignas(64) RawSum start[kVectors * kLanes];
  for (int v = 0; v < kVectors; ++v)
    hn::Store(Arithmetic::Start(matmul, v * kLanes), Integers(), start + (v * kLanes));
  uintptr_t ahead = lookahead.address;
  const ptrdiff_t step = lookahead.step;
  for (; tiles > 0; --tiles, next_rows += kRows, target += kRows * kVectors * kLanes) {
    Words held[kRows][kVectors];
    Words(&sums)[kRows][kVectors] = kWords > 2 ? *reinterpret_cast<decltype(&held)>(target) : held;
    const uint8_t* rows[kRows];
    ASSAY_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = hn::Load(Integers(), start + (i % kVectors * kLanes));
      rows[i / kVectors] = next_rows[i / kVectors];
    }
    const std::byte* weights = panel;
    ptrdiff_t word = -words;
    do {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      ahead += step;
      Arithmetic::AddRun(rows, offsets + word, weights, sums);
      weights += kVectorBytes * kWords * kVectors;
    } while ((word += kWords) != 0);
    ASSAY_UNROLL
    for (int i = 0; kWords == 2 && i < kRows * kVectors; ++i)
      hn::StoreU(sums[i / kVectors][i % kVectors], Integers(), target + (i * kLanes));
  }
  lookahead.address = ahead;
}

template <typename Arithmetic, int... kIndex>
constexpr auto RunTileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{&MultiplyRunTiles<Arithmetic, (kIndex % Arithmetic::kMostRows) + 1,
                                      (kIndex / Arithmetic::kMostRows) + 1>...};
}

// There is at least one run.
template <typename Arithmetic>
void MultiplyRuns(const RunMatmul& matmul) {
  constexpr int kRows = Arithmetic::kMostRows;
  static constexpr auto kTiles =
      RunTileTable<Arithmetic>(std::make_integer_sequence<int, kMostVectors * kRows>());
  const int64_t vectors = matmul.width / kLanes;
  const int64_t rows = std::ssize(matmul.rows);
  const ptrdiff_t run_bytes = Arithmetic::kRunWords * vectors * kVectorBytes;
  Lookahead lookahead = {
      reinterpret_cast<uintptr_t>(matmul.panel + (std::ssize(matmul.offsets) * vectors * kVectorBytes)),
      std::min<ptrdiff_t>(64, DivideUp(run_bytes, DivideUp(rows, kRows)))};
  const auto* by_rows = &kTiles[(vectors - 1) * kRows];
  if (rows >= kRows) by_rows[kRows - 1](matmul, 0, rows / kRows, lookahead);
  if (const int64_t rest = rows % kRows; rest > 0) by_rows[rest - 1](matmul, rows - rest, 1, lookahead);
}

// An Arithmetic's AddRun, where add(sums, inputs, weights) adds the products of one word.
template <int kRows, int kVectors, typename Add>
HWY_INLINE void AddRunByWords(const uint8_t* const (&rows)[kRows], const int32_t* offsets,
                              const std::byte* weights, Words (&sums)[kRows][kVectors], const Add& add) {
  ASSAY_UNROLL
  for (int word = 0; word < 2; ++word) {
    const ptrdiff_t offset = offsets[word];
    Words some[kVectors];
    ASSAY_UNROLL
    for (int v = 0; v < kVectors; ++v)
      some[v] = LoadWords(weights + (((word * kVectors) + v) * kVectorBytes));
    ASSAY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Words inputs = SplatWord(rows[r] + offset);
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = add(sums[r][v], inputs, some[v]);
    }
  }
}

}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
