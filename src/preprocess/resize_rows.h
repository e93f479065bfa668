// The inner loops of resizing, on one row at a time.
//
// The horizontal passes take a pixel as one vector of four lanes, whatever its number of channels.
// They therefore read and write up to kRowSlack elements past the end of a row.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace assay {

inline constexpr size_t kRowSlack = 8;

// OpenCV's two neighbours: the pixel at `first`, and the next. Weights are in 2048ths.
struct LinearTaps {
  int32_t first = 0;
  std::array<int16_t, 2> weights{};
};

// Leaves each value times 128, as OpenCV's vertical pass takes it.
void LinearAcross(const uint8_t* row, int channels, std::span<const LinearTaps> taps, int16_t* out);
void LinearDown(const int16_t* upper, const int16_t* lower, std::array<int16_t, 2> weights,
                std::span<uint8_t> out);

inline constexpr int kFilterBits = 22;

// Pillow's run of neighbours, from `first` on. Weights have kFilterBits fractional bits.
struct FilterTaps {
  int32_t first = 0;
  std::span<const int32_t> weights;
};

void FilterAcross(const uint8_t* row, int channels, std::span<const FilterTaps> taps, uint8_t* out);
// `rows` is the first of the rows that are weighed. `sums` is scratch, as long as `out`.
void FilterDown(const uint8_t* rows, ptrdiff_t row_stride, std::span<const int32_t> weights, int32_t* sums,
                std::span<uint8_t> out);

}  // namespace assay
