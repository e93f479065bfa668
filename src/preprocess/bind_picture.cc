#include "preprocess/picture_recipe.h"

#include <algorithm>
#include <cmath>

#include "base/element_type.h"
#include "base/error.h"
#include "base/text.h"
#include "preprocess/prepare.h"

namespace assay {
namespace {

void CheckChannels(const PictureRecipe& input, const TensorInfo& tensor, bool may_stack) {
  const Shape& shape = tensor.shape;
  if (shape.size() != 4 && (shape.size() != 5 || !may_stack)) {
    ThrowInvalid(
        "input '{}' is {}, but a picture has 4 axes; {}", tensor.name, ToString(shape),
        may_stack
            ? R"(if it is no picture, set feed = "history", "tensor" or "constant")"
            : R"(for a stack of frames set task = "policy", or build without a recipe and run tensors)");
  }
  const int64_t channels = shape[AxesOf(input, shape.size()).channel];
  if (channels == ChannelsOf(input)) return;
  const bool stacks_planes =
      may_stack && shape.size() == 4 && input.layout == PictureLayout::kNchw && shape[3] > 4;
  if (stacks_planes && channels > 0 && channels % ChannelsOf(input) == 0) return;
  const PictureRecipe other = {.layout = input.layout == PictureLayout::kNchw ? PictureLayout::kNhwc
                                                                              : PictureLayout::kNchw};
  const int64_t other_channels = shape[AxesOf(other, shape.size()).channel];
  std::string advice = "a recipe can prepare only 1 or 3";
  if (other_channels == 1 || other_channels == 3)
    advice = Format(R"(set layout = "{}")", WordFor(other.layout));
  if (channels == 1 || channels == 3)
    advice = channels == 1 ? R"(set color = "gray")" : R"(set color = "rgb" or "bgr")";
  ThrowInvalid("input '{}' is {}: as {} it has {}, but {} needs {}; {}", tensor.name, ToString(shape),
               WordFor(input.layout), Counted(channels, "channel"), WordFor(input.color), ChannelsOf(input),
               advice);
}

// Pixels scaled to 0..1 would reach a uint8 input as a black picture.
void CheckTypeHoldsPixels(const PictureRecipe& input, const TensorInfo& tensor) {
  if (IsFloat(tensor.type)) return;
  std::vector<float> levels;
  for (int channel = 0; channel < ChannelsOf(input); ++channel) {
    for (int level = 0; level < 256; ++level) levels.push_back(Normalize(level, input, channel));
  }
  const Tensor stored = Tensor::From({std::ssize(levels)}, levels).As(tensor.type).As(DataType::kFloat32);
  if (std::ranges::equal(stored.values<float>(), levels)) return;
  ThrowInvalid(
      "input '{}' holds {}, but the recipe makes values from {:.4g} to {:.4g} that it cannot hold; for raw "
      "pixels, set divide_by = 1, mean = 0 and std = 1",
      tensor.name, NameOf(tensor.type), std::ranges::min(levels), std::ranges::max(levels));
}

void BindSize(PictureRecipe& input, const TensorInfo& tensor) {
  const PictureAxes axes = AxesOf(input, tensor.shape.size());
  const Size size = {.height = static_cast<int>(tensor.shape[axes.height]),
                     .width = static_cast<int>(tensor.shape[axes.width])};
  const int side = std::min(size.height, size.width);
  if (side < 1)
    ThrowInvalid("input '{}' is {}, but its height and width must be fixed; give a size", tensor.name,
                 ToString(tensor.shape));
  if (input.resize_to > 0) {
    // At another size than the recipe's own, the crop keeps the same share of the picture.
    if (input.size) {
      const double growth = static_cast<double>(side) / std::min(input.size->height, input.size->width);
      input.resize_to = std::max(1, static_cast<int>(std::lround(input.resize_to * growth)));
    }
    if (input.resize_to < side) {
      ThrowInvalid(
          "resize_to = {} is smaller than the {}x{} crop that input '{}' takes: raise it, or remove it",
          input.resize_to, size.height, size.width, tensor.name);
    }
  }
  input.size = size;
}

}  // namespace

void BindPicture(PictureRecipe& input, const TensorInfo& tensor, bool may_stack) {
  CheckChannels(input, tensor, may_stack);
  CheckTypeHoldsPixels(input, tensor);
  BindSize(input, tensor);
}

}  // namespace assay
