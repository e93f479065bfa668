// What AMX's instructions compute, after Intel's manual, for tiles of 16 rows of 64 bytes.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/amx.h"

namespace assay {

class AmxModel {
 public:
  template <int kTile>
  void Load(const void* from, ptrdiff_t stride) {
    for (int row = 0; row < kAmxRows; ++row)
      std::memcpy(&tiles_[kTile][row], static_cast<const std::byte*>(from) + (row * stride), kAmxRunBytes);
  }

  template <int kTile>
  void Store(void* to, ptrdiff_t stride) const {
    for (int row = 0; row < kAmxRows; ++row)
      std::memcpy(static_cast<std::byte*>(to) + (row * stride), &tiles_[kTile][row], kAmxRunBytes);
  }

  // TDPBF16PS or TDPBUSD.
  template <bool kIsBf16, int kSums, int kLeft, int kRight>
  void Multiply() {
    for (int row = 0; row < kAmxRows; ++row) {
      for (int word = 0; word < kAmxColumns; ++word) {
        for (int column = 0; uint32_t& sum : tiles_[kSums][row]) {
          sum = (kIsBf16 ? AddPair : AddFour)(sum, tiles_[kLeft][row][word], tiles_[kRight][word][column++]);
        }
      }
    }
  }

 private:
  static uint32_t AddFour(uint32_t sum, uint32_t left, uint32_t right) {
    for (int shift = 0; shift < 32; shift += 8)
      sum += static_cast<uint8_t>(left >> shift) * static_cast<int8_t>(right >> shift);
    return sum;
  }

  static uint32_t AddPair(uint32_t bits, uint32_t left, uint32_t right) {
    auto sum = std::bit_cast<float>(bits);
    for (const int shift : {0, 16})
      sum = std::fma(std::bit_cast<float>(left >> shift << 16), std::bit_cast<float>(right >> shift << 16),
                     sum);
    return std::bit_cast<uint32_t>(sum);
  }

  std::array<std::array<std::array<uint32_t, kAmxColumns>, kAmxRows>, 8> tiles_{};
};

}  // namespace assay
