// Our kernels for what base/picture_work.h describes. They give the host's results bit for bit.
#pragma once

#include <cmath>

#include "backends/cuda/operand.h"
#include "base/picture_work.h"

namespace assay::cuda {

// Computes each element of the network's input straight from the picture, without a resized copy.
struct PrepareKernel {
  static constexpr int kLanes = 1;

  struct Axis {
    const int32_t* table = nullptr;
    int count = 0;
    int taps = 0;
    int start = 0;   // In the input.
    int length = 0;  // Of the picture.

    ASSAY_BOTH const int32_t* Entry(int position) const {
      return table + (int64_t{position - start} * (taps + 1));
    }
    ASSAY_BOTH int Source(const int32_t* entry, int tap) const {
      const int source = entry[0] + tap;
      return source < 0 ? 0 : (source < length ? source : length - 1);
    }
  };

  const uint8_t* pixels = nullptr;  // In dense rows.
  int pixel_bytes = 0;
  int gray_weights[3] = {};
  int source_offsets[3] = {};
  FilterArithmetic arithmetic = FilterArithmetic::kOpenCv;
  Axis across;
  Axis down;
  const float* levels = nullptr;
  PictureSize size;
  Operand output;

  ASSAY_BOTH int Level(int y, int x, int channel) const {
    const uint8_t* pixel = pixels + (((int64_t{y} * across.length) + x) * pixel_bytes);
    if (gray_weights[0] == 0) return pixel[source_offsets[channel]];
    return ((pixel[0] * gray_weights[0]) + (pixel[1] * gray_weights[1]) + (pixel[2] * gray_weights[2]) +
            (1 << 15)) >>
           16;
  }

  ASSAY_BOTH int AsOpenCv(const int32_t* row, const int32_t* column, int channel) const {
    int sum = 2;
    for (int tap = 0; tap < 2; ++tap) {
      const int y = down.Source(row, tap);
      const int wide = (Level(y, across.Source(column, 0), channel) * column[1]) +
                       (Level(y, across.Source(column, 1), channel) * column[2]);
      sum += ((wide >> 4) * row[1 + tap]) >> 16;
    }
    return sum >> 2;
  }

  template <typename Sample>
  ASSAY_BOTH static int Filter(const Axis& axis, const int32_t* entry, const Sample& sample) {
    constexpr int kBits = 22;
    int sum = 1 << (kBits - 1);
    for (int tap = 0; tap < axis.taps; ++tap) sum += sample(axis.Source(entry, tap)) * entry[1 + tap];
    return sum < 0 ? 0 : (sum >> kBits > 255 ? 255 : sum >> kBits);
  }

  ASSAY_BOTH int Resized(const Element& at) const {
    const int32_t* row = down.Entry(at.y);
    const int32_t* column = across.Entry(at.x);
    if (arithmetic == FilterArithmetic::kOpenCv) return AsOpenCv(row, column, at.channel);
    if (arithmetic == FilterArithmetic::kAcrossThenDown) {
      return Filter(down, row, [&](int y) {
        return Filter(across, column, [&](int x) { return Level(y, x, at.channel); });
      });
    }
    return Filter(across, column,
                  [&](int x) { return Filter(down, row, [&](int y) { return Level(y, x, at.channel); }); });
  }

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    const Element at = size.ElementAt(index);
    const bool is_inside = at.y >= down.start && at.y < down.start + down.count && at.x >= across.start &&
                           at.x < across.start + across.count;
    const int level = is_inside ? Resized(at) : int{PixelTransform::kPadding};
    output.Store(output.At(0, at.channel, at.y, at.x),
                 levels[(at.channel * (PixelTransform::kPadding + 1)) + level]);
  }
};

// Increments the counter atomically, and returns its old value.
ASSAY_BOTH inline int CountOne(int* counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(counter, 1);
#else
  return (*counter)++;
#endif
}

// Writes the index and the fields of each anchor that passes the filter, in any order.
struct AnchorKernel {
  static constexpr int kLanes = 1;

  AnchorFilter filter;
  Operand head;  // [anchors, fields]
  int* count = nullptr;
  float* rows = nullptr;

  ASSAY_BOTH void operator()(uint32_t anchor, Lanes /*lanes*/) const {
    const auto field_of = [&](int field) {
      return head.Load((anchor * head.strides[0]) + (field * head.strides[1]));
    };
    bool is_kept = false;
    for (int field = 0; field < filter.fields; ++field) {
      const float value = field_of(field);
      const bool is_score = field >= filter.first_score && field < filter.first_score + filter.scores;
      is_kept = is_kept || (is_score && value > filter.threshold) || !std::isfinite(value);
    }
    if (!is_kept) return;
    float* row = rows + (int64_t{CountOne(count)} * (filter.fields + 1));
    row[0] = static_cast<float>(anchor);
    for (int field = 0; field < filter.fields; ++field) row[1 + field] = field_of(field);
  }
};

struct MaskKernel {
  static constexpr int kLanes = 1;

  Operand scores;  // [classes, height, width]
  int classes = 0;
  float cut = 0;
  const ResizeTap* rows = nullptr;
  const ResizeTap* columns = nullptr;
  int width = 0;
  int* faults = nullptr;  // Counts the scores that are not finite.
  uint8_t* mask = nullptr;

  // Avoids a fused multiply-add, which would round differently from the host.
  ASSAY_BOTH static float Blend(float low, float high, float weight) {
#ifdef __CUDA_ARCH__
    return __fadd_rn(__fmul_rn(1 - weight, low), __fmul_rn(weight, high));
#else
    const volatile float from_low = (1 - weight) * low;
    const volatile float from_high = weight * high;
    return from_low + from_high;
#endif
  }

  ASSAY_BOTH float Score(int index, int y, int x) const {
    return scores.Load((index * scores.strides[0]) + (y * scores.strides[1]) + (x * scores.strides[2]));
  }

  template <typename ScoreOf>
  ASSAY_BOTH int Choose(const ScoreOf& score_of) const {
    int chosen = 0;
    float best = -kInfinity;
    for (int index = 0; index < classes; ++index) {
      const float score = score_of(index);
      if (!std::isfinite(score)) CountOne(faults);
      if (score <= best) continue;
      chosen = index;
      best = score;
    }
    return classes == 1 && best > cut ? 1 : chosen;
  }

  // As on the host, if the four nearest cells have the same class, the pixel takes it without blending.
  ASSAY_BOTH int ClassOf(const ResizeTap& row, const ResizeTap& column) const {
    const auto at_cell = [&](int y, int x) { return Choose([&](int index) { return Score(index, y, x); }); };
    const int corner = at_cell(row.low, column.low);
    if (corner == at_cell(row.low, column.high) && corner == at_cell(row.high, column.low) &&
        corner == at_cell(row.high, column.high))
      return corner;
    return Choose([&](int index) {
      const auto along = [&](int y) {
        return Blend(Score(index, y, column.low), Score(index, y, column.high), column.weight);
      };
      return Blend(along(row.low), along(row.high), row.weight);
    });
  }

  ASSAY_BOTH void operator()(uint32_t pixel, Lanes /*lanes*/) const {
    const ResizeTap row = rows[pixel / width];
    const ResizeTap column = columns[pixel % width];
    mask[pixel] = static_cast<uint8_t>(row.low < 0 || column.low < 0 ? 0 : ClassOf(row, column));
  }
};

}  // namespace assay::cuda
