// What a tensor held over many samples, in a fixed amount of memory, and the range that suits it best.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace assay {

// A bin is the top bits of a float, so one pass needs no range in advance, and each bin is 3% wide.
class Histogram {
 public:
  void Add(std::span<const float> values);

  std::array<float, 2> Extremes() const { return {least_, greatest_}; }
  // The part of that with the least squared error, from rounding and clipping together. A symmetric scale
  // is set by the end that is further from zero.
  std::array<float, 2> LeastErrorRange(bool is_symmetric) const;
  double ShareOutside(std::array<float, 2> range) const;

 private:
  static constexpr int kDroppedBits = 18;

  struct Bin {
    float value;
    double count;
  };
  std::vector<Bin> Bins() const;

  std::vector<int64_t> counts_ = std::vector<int64_t>(size_t{1} << (32 - kDroppedBits));
  float least_ = 0;
  float greatest_ = 0;
};

}  // namespace assay
