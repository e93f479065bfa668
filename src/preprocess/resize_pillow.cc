// Pillow's resize: a filter that widens as the picture shrinks, along one axis and then the other,
// with the values rounded to 8 bits in between. The order therefore shows in the result.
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

class AxisFilter {
 public:
  AxisFilter(int source_length, ResizeAxis axis, Filter filter, std::pmr::memory_resource* memory)
      : weights_(memory), taps_(memory) {
    const bool cubic = filter == Filter::kPillowBicubic;
    const double step = source_length / static_cast<double>(axis.length);
    const double widening = std::max(step, 1.0);
    const double reach = (cubic ? 2 : 1) * widening;
    const size_t most_taps = 2 * static_cast<size_t>(std::ceil(reach)) + 1;
    weights_.resize(most_taps * axis.count);

    std::pmr::vector<double> exact(memory);
    for (int i = 0; i < axis.count; ++i) {
      const double centre = (static_cast<double>(axis.first + i) + 0.5) * step;
      const int first = std::max(static_cast<int>(std::floor(centre - reach + 0.5)), 0);
      const int end = std::min(static_cast<int>(std::floor(centre + reach + 0.5)), source_length);
      exact.clear();
      for (int at = first; at < end; ++at) {
        const double distance = std::abs((at - centre + 0.5) * (1 / widening));
        exact.push_back(cubic ? Cubic(distance) : Triangle(distance));
      }
      const double total = std::accumulate(exact.begin(), exact.end(), 0.0);
      const std::span<int32_t> fixed = std::span(weights_).subspan(i * most_taps, exact.size());
      std::ranges::transform(exact, fixed.begin(), [&](double weight) {
        return static_cast<int32_t>(weight / total * (1 << kFilterBits) + std::copysign(0.5, weight));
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
  return !input.across_first && rows_lost > 0 && rows_lost > 2 * (source.width - columns.length);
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
