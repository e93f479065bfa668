// Preprocessing and postprocessing, described as plain data so that a back end can run them on its device.
//
// The host computes every weight and position. A device only applies them, so its results are bit-identical.
#pragma once

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "assay/picture.h"
#include "base/operations.h"

namespace assay {

// For each output pixel: the index of its first source pixel, then `taps` weights. Indices clamp at the
// edges.
struct FilterAxis {
  int count = 0;
  int taps = 0;
  std::vector<int32_t> table;
};

enum class FilterArithmetic : uint8_t {
  kOpenCv,  // Two taps in 2048ths.
  // Weights with 22 fractional bits, and rounding to 8 bits after each axis.
  kAcrossThenDown,
  kDownThenAcross,
};

// From a picture to one sample of a network's input.
struct PixelTransform {
  static constexpr int kPadding = 256;  // The entry of `levels` that holds a channel's padding value.

  PictureView picture;
  std::array<int, 3>
      gray_weights{};  // In 65536ths, for a pixel's first three bytes. All zero: no conversion.
  std::array<int, 3> source_offsets{};  // The byte that each channel takes.
  FilterArithmetic arithmetic = FilterArithmetic::kOpenCv;
  FilterAxis across;
  FilterAxis down;
  int left = 0;  // Where the resized picture lies in the input.
  int top = 0;
  int channels = 0;
  int height = 0;
  int width = 0;
  bool is_planar = true;
  std::vector<float> levels;  // [channel][kPadding + 1]: the normalised value of each pixel intensity.
};

// Keeps the anchors of a detector that have a score above the threshold, or a value that is not finite.
// Its result is float32 [kept, fields], in the anchors' order.
struct AnchorFilter {
  int anchors = 0;
  int fields = 0;
  bool has_fields_first = false;
  int first_score = 0;
  int scores = 0;
  float threshold = 0;
};

// Resizes a segmenter's scores to the picture and chooses each pixel's class. Its result is uint8 [rows,
// columns].
struct MaskChoice {
  int classes = 0;
  int grid_width = 0;
  int64_t class_step = 0;
  int64_t cell_step = 0;
  float cut = 0;  // With one class, the score above which a pixel is foreground.
  // One for each row and column of the picture. `low` is -1 where a crop hid it from the network.
  std::vector<ResizeTap> rows;
  std::vector<ResizeTap> columns;
};

struct PictureWork {
  PixelTransform transform;
  std::variant<std::monostate, AnchorFilter, MaskChoice> reduction;
  size_t output = 0;  // The index of the output that is reduced.
};

}  // namespace assay
