#include "engine/generate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "base/element_type.h"
#include "preprocess/prepare.h"

namespace assay {
namespace {

// The standard fixes this generator's numbers, but not those of its distributions.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  uint32_t Seed() { return static_cast<uint32_t>(engine_()); }
  float Between(float low, float high) {
    return low + ((high - low) * static_cast<float>(engine_() >> 8) / (1 << 24));
  }
  std::array<float, 3> Color() { return {Between(0, 255), Between(0, 255), Between(0, 255)}; }

 private:
  std::mt19937 engine_;
};

// Over the background, in fractions of the picture.
struct Patch {
  float x;
  float y;
  float half_width;
  float half_height;
  bool is_round;
  std::array<float, 3> color;

  bool Covers(float at_x, float at_y) const {
    const float across = (at_x - x) / half_width;
    const float down = (at_y - y) / half_height;
    return is_round ? (across * across) + (down * down) < 1 : std::abs(across) < 1 && std::abs(down) < 1;
  }
};

// Every three planes are one picture's colours.
Tensor PictureLike(const Shape& shape, int height_axis, float white, Dice& dice) {
  const auto height = static_cast<int>(shape[height_axis]);
  const auto width = static_cast<int>(shape[height_axis + 1]);
  const int64_t pixels = int64_t{height} * width;
  const int64_t inner = height_axis + 2 < std::ssize(shape) ? shape.back() : 1;
  const int64_t planes = ElementCount(shape) / shape[0] / pixels;
  Tensor tensor = Tensor::Uninitialized(DataType::kFloat32, shape);
  Picture picture;
  for (int64_t plane = 0; plane < shape[0] * planes; ++plane) {
    const int64_t color = plane % planes % 3;
    if (color == 0) picture = GeneratePicture(width, height, dice.Seed());
    float* target = &tensor.values<float>()[(plane / inner * pixels * inner) + (plane % inner)];
    for (int64_t i = 0; i < pixels; ++i)
      target[i * inner] = static_cast<float>(picture.pixels[(3 * i) + color]) * white / 255;
  }
  return tensor;
}

Tensor GenerateTensor(const TensorInfo& input, const PictureRecipe* recipe, Dice& dice) {
  if (recipe != nullptr) {
    const PictureAxes axes = AxesOf(*recipe, input.shape.size());
    std::vector<Picture> pictures(input.shape[0] * FramesIn(*recipe, input.shape));
    for (Picture& picture : pictures) {
      picture = GeneratePicture(static_cast<int>(input.shape[axes.width]),
                                static_cast<int>(input.shape[axes.height]), dice.Seed());
    }
    return PrepareInput(input, *recipe, std::vector<PictureView>(pictures.begin(), pictures.end()));
  }
  if (const std::optional<int> axis = PictureHeightAxis(input.shape)) {
    return PictureLike(input.shape, *axis,
                       IsFloat(input.type)             ? 1
                       : input.type == DataType::kInt8 ? 127
                                                       : 255,
                       dice);
  }
  // Whole numbers are usually indices or masks, for which 0 and 1 are the safe values.
  Tensor tensor = Tensor::Uninitialized(DataType::kFloat32, input.shape);
  for (float& value : tensor.values<float>()) {
    const float bell = dice.Between(-1, 1) + dice.Between(-1, 1) + dice.Between(-1, 1);
    value = IsFloat(input.type) ? bell : static_cast<float>(bell > -0.5F);
  }
  return tensor;
}

}  // namespace

std::optional<int> PictureHeightAxis(const Shape& shape) {
  constexpr int64_t kLeastSide = 8;
  constexpr int64_t kMostChannels = 24;
  const int rank = static_cast<int>(shape.size());
  if (rank < 4) return std::nullopt;
  const bool channels_last =
      shape.back() <= 4 || (shape.back() <= kMostChannels && shape.back() < shape[rank - 3]);
  const int axis = channels_last ? rank - 3 : rank - 2;
  return std::min(shape[axis], shape[axis + 1]) >= kLeastSide ? std::optional(axis) : std::nullopt;
}

Picture GeneratePicture(int width, int height, uint32_t seed) {
  constexpr int kPatches = 10;
  constexpr float kGrain = 10;
  Dice dice(seed);
  const std::array<float, 3> top = dice.Color();
  const std::array<float, 3> bottom = dice.Color();
  std::array<Patch, kPatches> patches{};
  for (Patch& patch : patches) {
    patch = {dice.Between(0, 1),        dice.Between(0, 1),        dice.Between(0.03F, 0.3F),
             dice.Between(0.03F, 0.3F), dice.Between(0, 1) < 0.5F, dice.Color()};
  }

  Picture picture = {width, height, PixelFormat::kRgb, std::vector<uint8_t>(size_t{3} * width * height)};
  uint8_t* level = picture.pixels.data();
  for (int row = 0; row < height; ++row) {
    const float y = static_cast<float>(row) / static_cast<float>(height);
    for (int column = 0; column < width; ++column) {
      const float x = static_cast<float>(column) / static_cast<float>(width);
      auto* const patch = std::ranges::find_if(patches, [&](const Patch& one) { return one.Covers(x, y); });
      const float grain = dice.Between(-kGrain, kGrain);
      for (int channel = 0; channel < 3; ++channel) {
        const float plain =
            patch == patches.end() ? std::lerp(top[channel], bottom[channel], y) : patch->color[channel];
        *level++ = static_cast<uint8_t>(std::clamp(plain + grain, 0.0F, 255.0F));
      }
    }
  }
  return picture;
}

NamedTensors GenerateTensors(std::span<const TensorInfo> inputs, const Recipe* recipe, uint32_t seed) {
  Dice dice(seed);
  NamedTensors tensors;
  for (const TensorInfo& input : inputs) {
    if (const std::vector<float> values = OwnValues(recipe, input.name); !values.empty()) {
      Tensor constant = Tensor::Uninitialized(DataType::kFloat32, input.shape);
      for (size_t i = 0; float& value : constant.values<float>()) value = values[i++ % values.size()];
      tensors[input.name] = constant.As(input.type);
      continue;
    }
    tensors[input.name] = GenerateTensor(input, FindPictureInput(recipe, input.name), dice).As(input.type);
  }
  return tensors;
}

}  // namespace assay
