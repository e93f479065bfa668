// The work on either side of a network, as plain data that a back end may take over.
//
// The host works out every weight and position, so a device only has to apply them, and gets the host's bits.
#pragma once

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "assay/picture.h"
#include "base/operations.h"

namespace assay {

// For each output, the index of its first source pixel, then `taps` weights. Indices past an edge mean the
// edge.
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
  static constexpr int kPadding = 256;  // The entry after a channel's levels.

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
  std::vector<float> levels;  // [channel][kPadding + 1]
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
  // For each pixel of the picture. `low` is -1 where a crop kept it from the network.
  std::vector<ResizeTap> rows;
  std::vector<ResizeTap> columns;
};

struct PictureWork {
  PixelTransform transform;
  std::variant<std::monostate, AnchorFilter, MaskChoice> reduction;
  size_t output = 0;  // The one that is reduced.
};

}  // namespace assay
