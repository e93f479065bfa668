// Pillow's resize: a filter that widens as the picture shrinks, along one axis and then the other,
// with the values rounded to 8 bits in between. The order therefore shows in the result.
// PyTorch resizes uint8 tensors in the same way, but with 16-bit weights, and always across first.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "preprocess/resize.h"
#include "preprocess/resize_rows.h"

namespace assay {
namespace {

double Triangle(double distance) { return distance < 1 ? 1 - distance : 0; }

// Keys' cubic with a = -0.5. The order of the operations decides the last bit of a weight.
double Cubic(double distance) {
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  if (distance < 2) return (((distance - 5) * distance + 8) * distance - 4) * -0.5;
  return 0;
}

// The filter along one axis, before its weights are rounded.
class ExactFilter {
 public:
  ExactFilter(int source_length, int64_t length, Filter filter)
      : source_length_(source_length),
        length_(length),
        is_cubic_(filter == Filter::kPillowBicubic || filter == Filter::kTorchBicubic),
        step_(source_length / static_cast<double>(length)),
        widening_(std::max(step_, 1.0)),
        reach_((is_cubic_ ? 2 : 1) * widening_) {}

  size_t MostTaps() const { return 2 * static_cast<size_t>(std::ceil(reach_)) + 1; }

  // Sets the weights of one pixel of the result, which sum to 1. Returns the first source pixel that they
  // weigh.
  int Weigh(int64_t index, std::pmr::vector<double>& weights) const {
    const double centre = (static_cast<double>(index) + 0.5) * step_;
    const int first = std::max(static_cast<int>(std::floor(centre - reach_ + 0.5)), 0);
    const int end = std::min(static_cast<int>(std::floor(centre + reach_ + 0.5)), source_length_);
    weights.clear();
    for (int at = first; at < end; ++at) {
      const double distance = std::abs((at - centre + 0.5) * (1 / widening_));
      weights.push_back(is_cubic_ ? Cubic(distance) : Triangle(distance));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
    return first;
  }

  // Returns the most fractional bits with which every weight of the whole axis fits an int16.
  int BitsForInt16(std::pmr::vector<double>& scratch) const {
    // When enlarging, the first pixel has a weight of at least 1, and no weight reaches 2.
    if (length_ >= source_length_) return 14;
    double largest = 0;
    for (int64_t index = 0; index < length_; ++index) {
      Weigh(index, scratch);
      largest = std::max(largest, std::ranges::max(scratch));
    }
    int bits = 0;
    while (bits < kFilterBits && largest * (2 << bits) + 0.5 < (1 << 15)) ++bits;
    return bits;
  }

 private:
  int source_length_;
  int64_t length_;
  bool is_cubic_;
  double step_;
  double widening_;
  double reach_;
};

class AxisFilter {
 public:
  AxisFilter(int source_length, ResizeAxis axis, Filter filter, std::pmr::memory_resource* memory)
      : weights_(memory), taps_(memory) {
    const ExactFilter unrounded(source_length, axis.length, filter);
    const size_t most_taps = unrounded.MostTaps();
    weights_.resize(most_taps * axis.count);

    std::pmr::vector<double> exact(memory);
    // Coarser weights, scaled up to kFilterBits, give the same pixels as they would in their own arithmetic.
    const int bits = IsTorch(filter) ? unrounded.BitsForInt16(exact) : kFilterBits;
    for (int i = 0; i < axis.count; ++i) {
      const int first = unrounded.Weigh(axis.first + i, exact);
      const std::span<int32_t> fixed = std::span(weights_).subspan(i * most_taps, exact.size());
      std::ranges::transform(exact, fixed.begin(), [&](double weight) {
        return static_cast<int32_t>(weight * (1 << bits) + std::copysign(0.5, weight)) *
               (1 << (kFilterBits - bits));
      });
      taps_.push_back({.first = first, .weights = fixed});
    }
  }
  AxisFilter(const AxisFilter&) = delete;
  AxisFilter& operator=(const AxisFilter&) = delete;

  std::span<const FilterTaps> taps() const { return taps_; }

 private:
  std::pmr::vector<int32_t> weights_;
  std::pmr::vector<FilterTaps> taps_;  // They point into `weights_`.
};

void ResizeAcrossThenDown(PictureView source, ResizeAxis columns, ResizeAxis rows, Filter filter,
                          const RowSink& sink, std::pmr::memory_resource* memory) {
  const AxisFilter across(source.width, columns, filter, memory);
  const AxisFilter down(source.height, rows, filter, memory);
  const int top = down.taps().front().first;
  const int bottom = down.taps().back().first + static_cast<int>(down.taps().back().weights.size());

  const int channels = ChannelCount(source.format);
  const size_t source_bytes = static_cast<size_t>(source.width) * channels;
  const size_t row_bytes = static_cast<size_t>(columns.count) * channels;
  std::pmr::vector<uint8_t> padded(source_bytes + kRowSlack, memory);
  std::pmr::vector<uint8_t> narrowed((bottom - top) * row_bytes + kRowSlack, memory);
  for (int row = top; row < bottom; ++row) {
    std::copy_n(source.data + row * source.row_stride, source_bytes, padded.data());
    FilterAcross(padded.data(), channels, across.taps(), &narrowed[(row - top) * row_bytes]);
  }

  std::pmr::vector<int32_t> sums(row_bytes, memory);
  std::pmr::vector<uint8_t> out(row_bytes, memory);
  int row = 0;
  for (const FilterTaps& tap : down.taps()) {
    FilterDown(&narrowed[(tap.first - top) * row_bytes], row_bytes, tap.weights, sums.data(), out);
    sink(row++, out.data());
  }
}

void ResizeDownThenAcross(PictureView source, ResizeAxis columns, ResizeAxis rows, Filter filter,
                          const RowSink& sink, std::pmr::memory_resource* memory) {
  const AxisFilter across(source.width, columns, filter, memory);
  const AxisFilter down(source.height, rows, filter, memory);
  const int channels = ChannelCount(source.format);
  std::pmr::vector<int32_t> sums(static_cast<size_t>(source.width) * channels, memory);
  std::pmr::vector<uint8_t> blended(sums.size() + kRowSlack, memory);
  std::pmr::vector<uint8_t> out(static_cast<size_t>(columns.count) * channels + kRowSlack, memory);
  int row = 0;
  for (const FilterTaps& tap : down.taps()) {
    FilterDown(source.data + tap.first * source.row_stride, source.row_stride, tap.weights, sums.data(),
               std::span(blended).first(sums.size()));
    FilterAcross(blended.data(), channels, across.taps(), out.data());
    sink(row++, out.data());
  }
}

// Pillow 13's choice. Earlier versions nearly always go across first.
bool GoesDownFirst(PictureView source, ResizeAxis columns, ResizeAxis rows, const PictureRecipe& input) {
  const int64_t rows_lost = source.height - rows.length;
  return IsPillow(input.filter) && !input.across_first && rows_lost > 0 &&
         rows_lost > 2 * (source.width - columns.length);
}

FilterAxis AsTable(int source_length, ResizeAxis axis, Filter filter) {
  const AxisFilter exact(source_length, axis, filter, std::pmr::get_default_resource());
  FilterAxis result = {axis.count};
  for (const FilterTaps& tap : exact.taps())
    result.taps = std::max(result.taps, static_cast<int>(tap.weights.size()));
  for (const FilterTaps& tap : exact.taps()) {
    result.table.push_back(tap.first);
    result.table.insert(result.table.end(), tap.weights.begin(), tap.weights.end());
    result.table.insert(result.table.end(), result.taps - tap.weights.size(), 0);
  }
  return result;
}

}  // namespace

void DescribeAsPillow(ResizeAxis columns, ResizeAxis rows, const PictureRecipe& input,
                      PixelTransform& transform) {
  const PictureView source = transform.picture;
  transform.arithmetic = GoesDownFirst(source, columns, rows, input) ? FilterArithmetic::kDownThenAcross
                                                                     : FilterArithmetic::kAcrossThenDown;
  transform.across = AsTable(source.width, columns, input.filter);
  transform.down = AsTable(source.height, rows, input.filter);
}

void ResizeAsPillow(PictureView source, ResizeAxis columns, ResizeAxis rows, const PictureRecipe& input,
                    const RowSink& sink, std::pmr::memory_resource* memory) {
  if (GoesDownFirst(source, columns, rows, input)) {
    ResizeDownThenAcross(source, columns, rows, input.filter, sink, memory);
  } else {
    ResizeAcrossThenDown(source, columns, rows, input.filter, sink, memory);
  }
}

}  // namespace assay
