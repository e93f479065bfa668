// OpenCV's linear resize: two neighbours on each axis, however much the picture shrinks.
//
// At exactly half size OpenCV switches to averaging 2x2 blocks. That needs no case of its own here:
// with every weight at one half, this arithmetic is also (a + b + c + d + 2) >> 2.
#include <algorithm>
#include <cmath>
#include <vector>

#include "preprocess/resize.h"
#include "preprocess/resize_rows.h"

namespace assay {
namespace {

constexpr int16_t kOne = 2048;

// The mix of double and float, and the division done twice, are OpenCV's: each moves some weights.
std::pmr::vector<LinearTaps> TapsAlong(int source_length, ResizeAxis axis,
                                       std::pmr::memory_resource* memory) {
  const double step = 1 / (static_cast<double>(axis.length) / source_length);
  const auto fixed = [](float weight) { return static_cast<int16_t>(std::lrint(weight * kOne)); };
  std::pmr::vector<LinearTaps> taps(axis.count, memory);
  for (int i = 0; i < axis.count; ++i) {
    const auto position = static_cast<float>((static_cast<double>(axis.first + i) + 0.5) * step - 0.5);
    const float whole = std::floor(position);
    const float fraction = position - whole;
    taps[i] = {.first = static_cast<int32_t>(whole), .weights = {fixed(1 - fraction), fixed(fraction)}};
  }
  return taps;
}

// Past the left or right edge, one pixel gets all the weight. Past the top or bottom, the edge
// row is taken twice with the weights as they are, which rounds differently.
std::pmr::vector<LinearTaps> TapsAcross(PictureView source, ResizeAxis columns,
                                        std::pmr::memory_resource* memory) {
  std::pmr::vector<LinearTaps> across = TapsAlong(source.width, columns, memory);
  for (LinearTaps& tap : across) {
    if (tap.first >= 0 && tap.first < source.width - 1) continue;
    tap = {.first = std::clamp(tap.first, 0, source.width - 1), .weights = {kOne, 0}};
  }
  return across;
}

FilterAxis AsTable(std::span<const LinearTaps> taps) {
  FilterAxis axis = {static_cast<int>(taps.size()), 2};
  for (const LinearTaps& tap : taps)
    axis.table.insert(axis.table.end(), {tap.first, tap.weights[0], tap.weights[1]});
  return axis;
}

}  // namespace

void DescribeAsOpenCv(ResizeAxis columns, ResizeAxis rows, PixelTransform& transform) {
  transform.arithmetic = FilterArithmetic::kOpenCv;
  transform.across = AsTable(TapsAcross(transform.picture, columns, std::pmr::get_default_resource()));
  transform.down = AsTable(TapsAlong(transform.picture.height, rows, std::pmr::get_default_resource()));
}

void ResizeAsOpenCv(PictureView source, ResizeAxis columns, ResizeAxis rows, const RowSink& sink,
                    std::pmr::memory_resource* memory) {
  const std::pmr::vector<LinearTaps> across = TapsAcross(source, columns, memory);
  const int channels = ChannelCount(source.format);
  const size_t source_bytes = static_cast<size_t>(source.width) * channels;
  std::pmr::vector<uint8_t> padded(source_bytes + kRowSlack, memory);
  std::pmr::vector<uint8_t> out(static_cast<size_t>(columns.count) * channels, memory);

  // Neighbouring rows differ in parity, so two slots hold all that one output row needs.
  struct Slot {
    int row = -1;
    std::pmr::vector<int16_t> values;
  };
  const auto new_slot = [&] {
    return Slot{.values = std::pmr::vector<int16_t>(out.size() + kRowSlack, memory)};
  };
  std::array<Slot, 2> slots = {new_slot(), new_slot()};
  const auto resized_row = [&](int wanted) {
    const int row = std::clamp(wanted, 0, source.height - 1);
    Slot& slot = slots[row % 2];
    if (slot.row != row) {
      std::copy_n(source.data + row * source.row_stride, source_bytes, padded.data());
      LinearAcross(padded.data(), channels, across, slot.values.data());
      slot.row = row;
    }
    return slot.values.data();
  };

  int row = 0;
  for (const LinearTaps& tap : TapsAlong(source.height, rows, memory)) {
    LinearDown(resized_row(tap.first), resized_row(tap.first + 1), tap.weights, out);
    sink(row++, out.data());
  }
}

}  // namespace assay
