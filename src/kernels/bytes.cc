#include "kernels/bytes.h"

#include <algorithm>

#include "kernels/window_taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bytes.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

constexpr int64_t kWholeCount = 4 * kLanes;
using BlockBytes = hn::Full128<uint8_t>;

// Calls body(tag, first) for whole vectors, then for blocks of 16 bytes. Returns how many bytes that covers.
template <typename Body>
HWY_INLINE int64_t ForEachByteVector(int64_t count, const Body& body) {
  int64_t first = 0;
  for (; first + kWholeCount <= count; first += kWholeCount) body(WholeBytes(), first);
  for (; first + 16 <= count; first += 16) body(BlockBytes(), first);
  return first;
}

// Returns how many columns of each row vectors may take. Dense rows become one long row.
template <typename To>
HWY_INLINE int64_t Flatten(Extent& extent, MatrixView<const uint8_t> from, MatrixView<To> to) {
  if (from.column_stride != 1 || to.column_stride != 1) return 0;
  if (from.row_stride == extent.columns && to.row_stride == extent.columns)
    extent = {1, extent.rows * extent.columns};
  return extent.columns;
}

// Returns the bytes at `from` as a vector of the tag's type.
template <typename D>
HWY_INLINE hn::Vec<D> LoadBytesAs(D tag, const uint8_t* from) {
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    return hn::LoadU(tag, from);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<uint8_t, D>(), from));
  }
}

template <typename To>
HWY_INLINE void CopyRowsAs(Extent extent, const MatrixView<const uint8_t> from, const MatrixView<To> to) {
  // Calls body(tag, first) for ever shorter vectors, and returns how many elements that covers.
  const auto for_each_vector = [](int64_t count, const auto& body) HWY_ATTR {
    int64_t first = 0;
    const auto cover = [&](auto tag) HWY_ATTR {
      for (const int64_t lanes = hn::Lanes(tag); first + lanes <= count; first += lanes) body(tag, first);
    };
    cover(hn::ScalableTag<To>());
    cover(hn::CappedTag<To, 16>());
    cover(hn::CappedTag<To, 8>());
    return first;
  };
  int64_t row = 0;
  if (extent.columns == 3 && from.row_stride == 1 && to.row_stride == 3 && to.column_stride == 1) {
    row = for_each_vector(extent.rows, [&](auto tag, int64_t first) HWY_ATTR {
      const uint8_t* pixel = from.Row(first);
      hn::StoreInterleaved3(LoadBytesAs(tag, pixel), LoadBytesAs(tag, pixel + from.column_stride),
                            LoadBytesAs(tag, pixel + (2 * from.column_stride)), tag, to.Row(first));
    });
  }
  const int64_t direct = row == 0 ? Flatten(extent, from, to) : 0;
  for (; row < extent.rows; ++row) {
    const uint8_t* source = from.Row(row);
    To* target = to.Row(row);
    int64_t column = for_each_vector(direct, [&](auto tag, int64_t first) HWY_ATTR {
      hn::StoreU(LoadBytesAs(tag, source + first), tag, target + first);
    });
    for (; column < extent.columns; ++column)
      target[column * to.column_stride] = source[column * from.column_stride];
  }
}

HWY_FLATTEN void CopyByteRows(Extent extent, MatrixView<const uint8_t> from, MatrixView<uint8_t> to) {
  CopyRowsAs(extent, from, to);
}

HWY_FLATTEN void WidenByteRows(Extent extent, MatrixView<const uint8_t> from, MatrixView<int16_t> to) {
  CopyRowsAs(extent, from, to);
}

// A shuffle looks up 16 entries, and gives 0 where the index has its top bit set. The indices fall by 16 from
// one shuffle to the next, so each byte meets the blocks up to its own, and `steps` has each block xor the
// one before. The two halves of the table go separately.
template <typename D>
HWY_INLINE hn::Vec<D> LookUp(D tag, const uint8_t* steps, hn::Vec<D> bytes) {
  const hn::RebindToSigned<D> signs;
  auto indices = hn::BitCast(signs, hn::And(bytes, hn::Set(tag, 0x7F)));
  hn::Vec<D> halves[2] = {hn::Zero(tag), hn::Zero(tag)};
  ASSAY_UNROLL
  for (int block = 0; block < 8; ++block) {
    // x86 ignores the bits between by itself.
    const auto within = hn::BitCast(tag, HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
                                             ? indices
                                             : hn::And(indices, hn::Set(signs, static_cast<int8_t>(0x8F))));
    ASSAY_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto step = hn::LoadDup128(tag, steps + (128 * half) + (16 * block));
      halves[half] = hn::Xor(halves[half], hn::TableLookupBytesOr0(step, within));
    }
    indices = hn::Sub(indices, hn::Set(signs, 16));
  }
  return hn::IfThenElse(hn::RebindMask(tag, hn::IsNegative(hn::BitCast(signs, bytes))), halves[1], halves[0]);
}

HWY_FLATTEN void LookUpRows(const uint8_t* table, Extent extent, const MatrixView<const uint8_t> from,
                            const MatrixView<uint8_t> to) {
  alignas(64) uint8_t steps[256];
  for (int first = 0; first < 256; first += 16) {
    const auto before =
        first % 128 == 0 ? hn::Zero(BlockBytes()) : hn::LoadU(BlockBytes(), table + first - 16);
    hn::Store(hn::Xor(hn::LoadU(BlockBytes(), table + first), before), BlockBytes(), steps + first);
  }
  const int64_t direct = Flatten(extent, from, to);
  for (int64_t row = 0; row < extent.rows; ++row) {
    const uint8_t* source = from.Row(row);
    uint8_t* target = to.Row(row);
    // SSE2 has no shuffle of bytes.
    int64_t column =
        ForEachByteVector(HWY_TARGET == HWY_SSE2 ? 0 : direct, [&](auto tag, int64_t first) HWY_ATTR {
          hn::StoreU(LookUp(tag, steps, hn::LoadU(tag, source + first)), tag, target + first);
        });
    for (; column < extent.columns; ++column)
      target[column * to.column_stride] = table[source[column * from.column_stride]];
  }
}

HWY_FLATTEN void MaxPoolRow(const Window window, const ImageView<const uint8_t> input, int y,
                            const ImageView<uint8_t> output) {
  const TapRange rows = TapsWithin(window.y, y, 0, input.height);
  const ptrdiff_t down = input.OffsetOf(window.y.dilation, 0);
  const ptrdiff_t across = input.OffsetOf(0, window.x.dilation);
  for (int x = 0; x < output.width; ++x) {
    const TapRange columns = TapsWithin(window.x, x, 0, input.width);
    const ptrdiff_t corner = input.OffsetOf(rows.first, columns.first);
    const auto pool = [&](auto tag, int64_t channel) HWY_ATTR {
      auto largest = hn::Zero(tag);
      for (int row = 0; row < rows.count; ++row) {
        for (int column = 0; column < columns.count; ++column)
          largest = hn::Max(largest,
                            hn::LoadU(tag, &input.data[corner + (row * down) + (column * across) + channel]));
      }
      hn::StoreU(largest, tag, output.At(y, x) + channel);
    };
    for (int64_t channel = ForEachByteVector(output.channels, pool); channel < output.channels; ++channel)
      pool(hn::CappedTag<uint8_t, 1>(), channel);
  }
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(CopyByteRows);
HWY_EXPORT(WidenByteRows);
HWY_EXPORT(LookUpRows);
HWY_EXPORT(MaxPoolRow);

void CopyBytes(Extent extent, MatrixView<const uint8_t> from, MatrixView<uint8_t> to) {
  HWY_DYNAMIC_DISPATCH(CopyByteRows)(extent, from, to);
}

void WidenBytes(Extent extent, MatrixView<const uint8_t> from, MatrixView<int16_t> to) {
  HWY_DYNAMIC_DISPATCH(WidenByteRows)(extent, from, to);
}

void LookUpBytes(std::span<const uint8_t, 256> table, Extent extent, MatrixView<const uint8_t> from,
                 MatrixView<uint8_t> to) {
  HWY_DYNAMIC_DISPATCH(LookUpRows)(table.data(), extent, from, to);
}

void MaxPoolBytes(const Window& window, const ImageView<const uint8_t>& input, int y,
                  const ImageView<uint8_t>& output) {
  HWY_DYNAMIC_DISPATCH(MaxPoolRow)(window, input, y, output);
}

}  // namespace assay
#endif
