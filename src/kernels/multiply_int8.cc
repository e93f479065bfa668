// This kernel alone gains from the later instruction sets: VNNI, and Arm's dot products.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS                                                                            \
  (~(HWY_AVX3_DL | HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_BF16 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | \
     HWY_SCALAR))

#include "kernels/multiply_int8.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_int8.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr bool kIsNarrow = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL;
constexpr int kMostVectors = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr int kMostRows = 4;  // Beside the sums, registers hold two rows of the panel.
constexpr ptrdiff_t kVectorBytes = kLanes * 4;

using Integers = hn::RebindToSigned<Tag>;
using Sums = hn::Vec<Integers>;
using Inputs = hn::Vec<hn::Repartition<uint8_t, Tag>>;
using Weights = hn::Vec<hn::Repartition<int8_t, Tag>>;

HWY_INLINE Inputs SplatFour(const uint8_t* integers) {
  int32_t four = 0;
  std::memcpy(&four, integers, sizeof four);
  return hn::BitCast(hn::DFromV<Inputs>(), hn::Set(Integers(), four));
}

HWY_INLINE Sums AddRun(Sums sums, Inputs low, Weights for_low, Inputs high, Weights for_high) {
  if constexpr (kIsNarrow) {
    const hn::Repartition<int16_t, Tag> shorts;
    const auto fours = hn::Add(hn::SatWidenMulPairwiseAdd(shorts, low, for_low),
                               hn::SatWidenMulPairwiseAdd(shorts, high, for_high));
    return hn::Add(sums, hn::WidenMulPairwiseAdd(Integers(), fours, hn::Set(shorts, 1)));
  } else {
    return hn::SumOfMulQuadAccumulate(Integers(), high, for_high,
                                      hn::SumOfMulQuadAccumulate(Integers(), low, for_low, sums));
  }
}

template <int kRows, int kVectors>
HWY_INLINE void StoreTile(const Int8Matmul& matmul, int64_t row, const Sums (&sums)[kRows][kVectors]) {
  const Vector low = Splat(matmul.bounds.low);
  const Vector high = Splat(matmul.bounds.high);
  const MatrixView<float> result = matmul.result;
  const MatrixView<const float> addend = matmul.addend;
  ASSAY_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vector scale = WholeVector::Load(matmul.scale + (v * kLanes));
    const Vector bias = WholeVector::Load(matmul.bias + (v * kLanes));
    const auto store = [&](auto lanes) HWY_ATTR {
      ASSAY_UNROLL
      for (int r = 0; r < kRows; ++r) {
        Vector value = hn::MulAdd(hn::ConvertTo(Tag(), sums[r][v]), scale, bias);
        if (addend.data != nullptr) value = hn::Add(value, lanes.Load(addend.Row(row + r) + (v * kLanes)));
        lanes.Store(Clamped(value, low, high), result.Row(row + r) + (v * kLanes));
      }
    };
    const int64_t rest = matmul.extent.columns - (v * kLanes);
    v + 1 < kVectors || rest == kLanes ? store(WholeVector{})
                                       : store(PartOfVector{static_cast<size_t>(rest)});
  }
}

// `ahead` walks through whatever follows the panel, to fetch it in time.
template <int kRows, int kVectors>
HWY_FLATTEN void MultiplyTile(const Int8Matmul& matmul, int64_t row, uintptr_t& next, ptrdiff_t step) {
  Sums sums[kRows][kVectors];
  ASSAY_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] = hn::LoadU(Integers(), matmul.start + (i % kVectors * kLanes));
    if (matmul.addend.data != nullptr)
      __builtin_prefetch(matmul.addend.Row(row + (i / kVectors)) + (i % kVectors * kLanes));
  }
  const int8_t* weights = matmul.panel;
  const ptrdiff_t depth = matmul.depth;
  uintptr_t ahead = next;
  for (int segment = 0; segment < matmul.segments; ++segment) {
    const uint8_t* ends[kRows];
    ASSAY_UNROLL
    for (int r = 0; r < kRows; ++r) ends[r] = matmul.rows[row + r] + matmul.offsets[segment] + depth;
    ptrdiff_t k = -depth;
    do {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      ahead += step;
      const auto load = [&](int index) HWY_ATTR {
        return hn::LoadU(hn::DFromV<Weights>(), weights + (index * kVectorBytes));
      };
      ASSAY_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Inputs low = SplatFour(ends[r] + k);
        const Inputs high = SplatFour(ends[r] + k + 4);
        ASSAY_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums[r][v] = AddRun(sums[r][v], low, load(v), high, load(kVectors + v));
      }
      weights += kVectorBytes * 2 * kVectors;
    } while ((k += kInt8Run) != 0);
  }
  next = ahead;
  StoreTile(matmul, row, sums);
}

template <int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{&MultiplyTile<(kIndex % kMostRows) + 1, (kIndex / kMostRows) + 1>...};
}

void MultiplyPanel(const Int8Matmul& matmul) {
  static constexpr auto kTiles = TileTable(std::make_integer_sequence<int, kMostVectors * kMostRows>());
  const int64_t vectors = DivideUp(matmul.extent.columns, kLanes);
  const int64_t rows = matmul.extent.rows;
  auto ahead = reinterpret_cast<uintptr_t>(matmul.panel +
                                           (int64_t{matmul.segments} * matmul.depth * vectors * kLanes));
  const ptrdiff_t step =
      std::min<int64_t>(64, DivideUp(2 * vectors * kVectorBytes, DivideUp(rows, kMostRows)));
  for (int64_t row = 0; row < rows; row += kMostRows)
    kTiles[((vectors - 1) * kMostRows) + std::min<int64_t>(kMostRows, rows - row) - 1](matmul, row, ahead,
                                                                                       step);
}

HWY_FLATTEN void Quantize(QuantParams quant, Extent extent, const MatrixView<const float> from,
                          const MatrixView<uint8_t> to) {
  if (from.row_stride == extent.columns && to.row_stride == extent.columns)
    extent = {1, extent.rows * extent.columns};
  const hn::Rebind<uint8_t, Tag> bytes;
  const Vector factor = Splat(1 / quant.scale);
  const Vector low = Splat(static_cast<float>(-quant.zero));
  const Vector high = Splat(static_cast<float>(255 - quant.zero));
  const Sums zero = hn::Set(Integers(), quant.zero);
  const auto integers = [&](Vector values) HWY_ATTR {
    const Sums integer = hn::Add(hn::NearestInt(Clamped(hn::Mul(values, factor), low, high)), zero);
    return hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<Tag>(), integer));
  };
  for (int64_t row = 0; row < extent.rows; ++row) {
    int64_t column = 0;
    for (; column + kLanes <= extent.columns; column += kLanes)
      hn::StoreU(integers(WholeVector::Load(from.Row(row) + column)), bytes, to.Row(row) + column);
    if (const size_t rest = extent.columns - column; rest > 0)
      hn::StoreN(integers(PartOfVector{rest}.Load(from.Row(row) + column)), bytes, to.Row(row) + column,
                 rest);
  }
}

bool IsNarrow() { return kIsNarrow; }

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(MultiplyPanel);
HWY_EXPORT(Quantize);
HWY_EXPORT(IsNarrow);

bool NeedsNarrowWeights() { return HWY_DYNAMIC_DISPATCH(IsNarrow)(); }

void MultiplyInt8(const Int8Matmul& matmul) { HWY_DYNAMIC_DISPATCH(MultiplyPanel)(matmul); }

void QuantizeRows(QuantParams quant, Extent extent, MatrixView<const float> from, MatrixView<uint8_t> to) {
  HWY_DYNAMIC_DISPATCH(Quantize)(quant, extent, from, to);
}

}  // namespace assay
#endif
