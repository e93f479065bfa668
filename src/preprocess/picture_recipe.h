// How a picture becomes a network's input: the part of a recipe that is under [input].
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "assay/build.h"
#include "assay/tensor.h"
#include "preprocess/words.h"

namespace assay {

enum class Color { kRgb, kBgr, kGray };
enum class PictureLayout { kNchw, kNhwc };
enum class Fit { kStretch, kLetterbox, kFitHeight, kCenterCrop, kPad };
enum class Align { kCenter, kTopLeft };
enum class Filter { kOpenCvLinear, kPillowBilinear, kPillowBicubic, kTorchBilinear, kTorchBicubic };
// How half of a centre crop's margin becomes whole pixels: torchvision rounds, and transformers floors.
enum class CropOffset { kRound, kFloor };

constexpr auto WordsFor(Color) { return WordList("rgb", "bgr", "gray"); }
constexpr auto WordsFor(PictureLayout) { return WordList("nchw", "nhwc"); }
constexpr auto WordsFor(Fit) { return WordList("stretch", "letterbox", "fit_height", "center_crop", "pad"); }
constexpr auto WordsFor(Align) { return WordList("center", "top_left"); }
constexpr auto WordsFor(Filter) {
  return WordList("opencv_linear", "pillow_bilinear", "pillow_bicubic", "torch_bilinear", "torch_bicubic");
}
constexpr auto WordsFor(CropOffset) { return WordList("round", "floor"); }

constexpr bool IsPillow(Filter filter) {
  return filter == Filter::kPillowBilinear || filter == Filter::kPillowBicubic;
}
constexpr bool IsTorch(Filter filter) {
  return filter == Filter::kTorchBilinear || filter == Filter::kTorchBicubic;
}

// Resize, pad or crop, then (pixel / divide_by - mean) / std.
// Per-channel values are in the order of `color`; a grey input uses the first.
struct PictureRecipe {
  Color color = Color::kRgb;
  PictureLayout layout = PictureLayout::kNchw;
  Fit fit = Fit::kStretch;
  Filter filter = Filter::kOpenCvLinear;

  std::array<int, 3> pad = {114, 114, 114};  // From 0 to 255, before normalisation.
  Align align = Align::kCenter;              // Where the picture lies in its padding.
  int resize_to = 0;                         // The short side before a crop. 0: just cover the input.
  float divide_by = 255;
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> std = {1, 1, 1};
  std::optional<Size> size;   // The default, where the model has a dynamic height and width.
  bool across_first = false;  // Always resize the width first, as Pillow did before version 13.
  CropOffset crop_offset = CropOffset::kRound;
  bool squash = false;  // Before a crop, both sides become `resize_to`.
  // For Fit::kPad: the short side's length, and a limit on the long side. 0: only the input limits it.
  int shortest_edge = 0;
  int longest_edge = 0;

  bool operator==(const PictureRecipe&) const = default;
};

// Indices into a picture input's shape, whose axis 0 is the batch.
struct PictureAxes {
  int channel = 0;
  int height = 0;
  int width = 0;
};

// In an input of rank 5, the axis after the batch stacks frames.
inline PictureAxes AxesOf(const PictureRecipe& input, size_t rank = 4) {
  const int first = rank == 5 ? 2 : 1;
  if (input.layout == PictureLayout::kNchw)
    return {.channel = first, .height = first + 1, .width = first + 2};
  return {.channel = first + 2, .height = first, .width = first + 1};
}

inline int ChannelsOf(const PictureRecipe& input) { return input.color == Color::kGray ? 1 : 3; }

// Returns the number of pictures in one sample of an input that has this shape.
inline int64_t FramesIn(const PictureRecipe& input, const Shape& shape) {
  return shape.size() == 5 ? shape[1] : shape[AxesOf(input).channel] / ChannelsOf(input);
}

// Throws unless the recipe can fill the tensor, and sets the recipe's size to the tensor's. With `may_stack`,
// the tensor may hold several frames.
void BindPicture(PictureRecipe& input, const TensorInfo& tensor, bool may_stack);

struct RecipeVariant {
  std::string settings;  // What differs, as a recipe would say it: color = "bgr".
  PictureRecipe input;
};

// Each differs from `input` in one thing: colour order, filter, scaling or fit.
std::vector<RecipeVariant> SingleVariants(const PictureRecipe& input);

}  // namespace assay
