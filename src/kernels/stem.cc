#include "kernels/stem.h"

#include <algorithm>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/stem.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr int kSums = HWY_REGISTERS >= 32 ? 24 : 12;

// Not inlined, or the activation's constants would be kept in registers that the sums need.
template <int kPixels, int kVectors, int kStride>
HWY_NOINLINE HWY_FLATTEN void ConvolveTile(const StemRow& row, int64_t x) {
  Vector sums[kPixels * kVectors];
  ASSAY_UNROLL
  for (int i = 0; i < kPixels * kVectors; ++i)
    sums[i] = WholeVector::Load(row.bias + (i % kVectors * kLanes));

  // Prefetches the next tile's results: this is a model's largest tensor, so they are not cached.
  ASSAY_UNROLL
  for (int p = 0; p < kPixels; ++p)
    __builtin_prefetch(row.result.Row(std::min(x + kPixels, row.extent.rows - kPixels) + p), 1);

  const float* weights = row.panel;
  const float* line = row.lines.data + (x * kStride);
  const float* const end = line + (row.line_count * row.lines.row_stride);
  do {
    const float* input = line;
    do {
      asm("" : "+r"(input));  // Stops the compiler keeping inputs in registers between taps.
      Vector right[kVectors];
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v) right[v] = WholeVector::Load(weights + (v * kLanes));
      weights += kVectors * kLanes;
      ASSAY_UNROLL
      for (int p = 0; p < kPixels; ++p) {
        const Vector pixel = Splat(input[ptrdiff_t{p} * kStride]);
        ASSAY_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums[(p * kVectors) + v] = hn::MulAdd(pixel, right[v], sums[(p * kVectors) + v]);
      }
    } while (++input != line + row.taps);
  } while ((line += row.lines.row_stride) != end);

  ActivateAll(row.activation, sums);
  const MatrixView<float> result = {row.result.Row(x), row.result.row_stride};
  const auto store = [&](auto last) HWY_ATTR {
    ASSAY_UNROLL
    for (int i = 0; i < kPixels * kVectors; ++i) {
      float* to = result.Row(i / kVectors) + (i % kVectors * kLanes);
      i % kVectors + 1 < kVectors ? WholeVector::Store(sums[i], to) : last.Store(sums[i], to);
    }
  };
  const int64_t rest = row.extent.columns - ((kVectors - 1) * kLanes);
  rest == kLanes ? store(WholeVector{}) : store(PartOfVector{static_cast<size_t>(rest)});
}

// The last tile overlaps the one before.
template <int kVectors, int kStride>
void Convolve(const StemRow& row) {
  constexpr int kPixels = std::min(kFewestStemPixels, kSums / kVectors);
  for (int64_t x = 0; x < row.extent.rows; x += kPixels)
    ConvolveTile<kPixels, kVectors, kStride>(row, std::min(x, row.extent.rows - kPixels));
}

template <int kVectors = kMostVectors>
void ConvolveAny(const StemRow& row) {
  if constexpr (kVectors > 1) {
    if (DivideUp(row.extent.columns, kLanes) < kVectors) return ConvolveAny<kVectors - 1>(row);
  }
  (row.stride == 1 ? Convolve<kVectors, 1> : Convolve<kVectors, 2>)(row);
}

void ConvolveRow(const StemRow& row) { ConvolveAny(row); }

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(ConvolveRow);

void ConvolveStem(const StemRow& row) { HWY_DYNAMIC_DISPATCH(ConvolveRow)(row); }

}  // namespace assay
#endif
