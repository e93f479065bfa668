#include "preprocess/prepare.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "kernels/normalize.h"
#include "media/pixels.h"
#include "preprocess/placement.h"
#include "preprocess/resize.h"

namespace assay {
namespace {

// Both libraries use the BT.601 weights, but round them differently.
std::array<int, 3> GrayWeights(PixelFormat format, Filter filter) {
  constexpr std::array<int, 3> kOpenCvWeights = {19596, 38470, 7470};
  constexpr std::array<int, 3> kPillowWeights = {19595, 38470, 7471};
  std::array<int, 3> weights = filter == Filter::kOpenCvLinear ? kOpenCvWeights : kPillowWeights;
  if (RgbOffsets(format)[0] != 0) std::swap(weights[0], weights[2]);
  return weights;
}

std::array<int, 3> SourceOffsets(PixelFormat format, Color color) {
  std::array<int, 3> offsets = RgbOffsets(format);
  if (color == Color::kBgr) std::swap(offsets[0], offsets[2]);
  return offsets;
}

// torchvision pads with black where a picture is narrower than the crop. transformers pads after it has
// normalised.
float PaddingOf(const PictureRecipe& input, int channel) {
  if (input.fit == Fit::kPad) return 0;
  return Normalize(input.fit == Fit::kCenterCrop ? 0 : input.pad[channel], input, channel);
}

PictureView ToGray(PictureView picture, Filter filter, std::pmr::vector<uint8_t>& gray) {
  const std::array<int, 3> weights = GrayWeights(picture.format, filter);
  const int channels = ChannelCount(picture.format);
  gray.resize(static_cast<size_t>(picture.width) * picture.height);
  uint8_t* out = gray.data();
  for (int y = 0; y < picture.height; ++y) {
    const uint8_t* pixel = picture.data + y * picture.row_stride;
    for (int x = 0; x < picture.width; ++x, pixel += channels) {
      *out++ = static_cast<uint8_t>(
          (pixel[0] * weights[0] + pixel[1] * weights[1] + pixel[2] * weights[2] + (1 << 15)) >> 16);
    }
  }
  return {gray.data(), picture.width, picture.height, picture.width, PixelFormat::kGray};
}

// Puts 8-bit pixels into the input, in its colour order and layout, normalised in vectors or by table.
class InputWriter {
 public:
  InputWriter(const PictureRecipe& input, PixelFormat format, Size size, std::span<float> out)
      : out_(out.data()),
        width_(size.width),
        channels_(ChannelsOf(input)),
        source_channels_(ChannelCount(format)),
        pixel_step_(input.layout == PictureLayout::kNchw ? 1 : channels_),
        channel_step_(input.layout == PictureLayout::kNchw ? ptrdiff_t{size.height} * size.width : 1),
        source_offsets_(SourceOffsets(format, input.color)) {
    for (int channel = 0; channel < channels_; ++channel) {
      for (int level = 0; level < 256; ++level) tables_[channel][level] = Normalize(level, input, channel);
      padding_[channel] = PaddingOf(input, channel);
      scaling_[channel] = {source_offsets_[channel], input.divide_by, input.mean[channel],
                           input.std[channel]};
    }
    uses_vectors_ = channels_ == 3 && source_channels_ == 3 && AreVectorsExact();
  }

  void Write(int y, int x, int count, const uint8_t* pixels) const {
    if (uses_vectors_ &&
        NormalizePixels(scaling_, {pixels, count, At(y, x, 0), pixel_step_ == 1 ? channel_step_ : 0}) > 0)
      return;
    for (int channel = 0; channel < channels_; ++channel) {
      const std::array<float, 256>& table = tables_[channel];
      const uint8_t* from = pixels + source_offsets_[channel];
      float* to = At(y, x, channel);
#pragma GCC unroll 4
      for (ptrdiff_t i = 0; i < count; ++i) to[i * pixel_step_] = table[from[i * source_channels_]];
    }
  }

  void Pad(int y, int x, int count) const {
    for (int channel = 0; count > 0 && channel < channels_; ++channel) {
      const float value = padding_[channel];
      float* to = At(y, x, channel);
      for (ptrdiff_t i = 0; i < count; ++i) to[i * pixel_step_] = value;
    }
  }

 private:
  bool AreVectorsExact() const {
    std::array<uint8_t, size_t{3} * 256> greys{};
    for (size_t i = 0; i < greys.size(); ++i) greys[i] = static_cast<uint8_t>(i / 3);
    std::array<float, size_t{3} * 256> found{};
    NormalizePixels(scaling_, {greys.data(), 256, found.data(), 256});
    return std::ranges::equal(found, tables_ | std::views::join);
  }

  float* At(int y, int x, int channel) const {
    return out_ + (y * width_ + x) * pixel_step_ + channel * channel_step_;
  }

  float* out_;
  ptrdiff_t width_;
  int channels_;
  ptrdiff_t source_channels_;
  ptrdiff_t pixel_step_;
  ptrdiff_t channel_step_;
  std::array<int, 3> source_offsets_;
  std::array<std::array<float, 256>, 3> tables_{};
  std::array<float, 3> padding_{};
  std::array<ChannelScaling, 3> scaling_;
  bool uses_vectors_ = false;
};

// The part of the resized picture that lies inside the input.
ResizeAxis Visible(Extent extent, int room) {
  const int64_t first = std::max<int64_t>(-extent.offset, 0);
  const int64_t end = std::min(extent.length, room - extent.offset);
  return {.length = extent.length, .first = first, .count = static_cast<int>(end - first)};
}

void Resize(PictureView picture, ResizeAxis columns, ResizeAxis rows, const PictureRecipe& input,
            const RowSink& sink, std::pmr::memory_resource* memory) {
  if (columns.length == picture.width && rows.length == picture.height) {
    const uint8_t* corner =
        picture.data + rows.first * picture.row_stride + columns.first * ChannelCount(picture.format);
    for (int row = 0; row < rows.count; ++row) sink(row, corner + row * picture.row_stride);
  } else if (input.filter == Filter::kOpenCvLinear) {
    ResizeAsOpenCv(picture, columns, rows, sink, memory);
  } else {
    ResizeAsPillow(picture, columns, rows, input, sink, memory);
  }
}

}  // namespace

// Two divisions in float, as torch does them: multiplying by a reciprocal changes the last bit.
float Normalize(int level, const PictureRecipe& input, int channel) {
  return (static_cast<float>(level) / input.divide_by - input.mean[channel]) / input.std[channel];
}

Transform PreparePicture(PictureView picture, const PictureRecipe& input, int height, int width,
                         std::span<float> out, std::pmr::memory_resource* memory) {
  ValidateView(picture);
  Expect(height > 0 && width > 0 && std::ssize(out) == int64_t{height} * width * ChannelsOf(input),
         "the buffer holds one prepared picture");
  std::pmr::vector<uint8_t> gray(memory);
  if (input.color == Color::kGray && picture.format != PixelFormat::kGray) {
    picture = ToGray(picture, input.filter, gray);
  }

  const Size network = {.height = height, .width = width};
  const Transform transform =
      PlacePicture({.height = picture.height, .width = picture.width}, network, input);
  const ResizeAxis columns = Visible(ExtentAcross(transform), width);
  const ResizeAxis rows = Visible(ExtentDown(transform), height);
  const auto left = static_cast<int>(std::max(transform.offset_x, 0.0));
  const auto top = static_cast<int>(std::max(transform.offset_y, 0.0));

  const InputWriter writer(input, picture.format, network, out);
  writer.Pad(0, 0, top * width);
  const auto write_row = [&](int row, const uint8_t* pixels) {
    writer.Pad(top + row, 0, left);
    writer.Write(top + row, left, columns.count, pixels);
    writer.Pad(top + row, left + columns.count, width - left - columns.count);
  };
  // By reference, a std::function needs no memory of its own.
  Resize(picture, columns, rows, input, std::cref(write_row), memory);
  writer.Pad(top + rows.count, 0, (height - top - rows.count) * width);
  return transform;
}

Tensor PrepareInput(const TensorInfo& input, const PictureRecipe& recipe,
                    std::span<const PictureView> pictures, std::vector<Transform>* transforms) {
  Shape shape = input.shape;
  shape.at(0) = std::ssize(pictures) / FramesIn(recipe, shape);
  const PictureAxes axes = AxesOf(recipe, shape.size());
  Tensor batch = Tensor::Uninitialized(DataType::kFloat32, shape);
  const size_t size = batch.size() / pictures.size();
  for (size_t i = 0; i < pictures.size(); ++i) {
    const Transform transform =
        PreparePicture(pictures[i], recipe, static_cast<int>(shape.at(axes.height)),
                       static_cast<int>(shape.at(axes.width)), batch.values<float>().subspan(i * size, size));
    if (transforms != nullptr) transforms->push_back(transform);
  }
  return batch.As(input.type);
}

PixelTransform DescribePreparation(PictureView picture, const PictureRecipe& input, Transform& transform) {
  ValidateView(picture);
  const Size network = input.size.value_or(Size{});
  transform = PlacePicture({.height = picture.height, .width = picture.width}, network, input);
  PixelTransform work = {.picture = picture,
                         .source_offsets = SourceOffsets(picture.format, input.color),
                         .left = static_cast<int>(std::max(transform.offset_x, 0.0)),
                         .top = static_cast<int>(std::max(transform.offset_y, 0.0)),
                         .channels = ChannelsOf(input),
                         .height = network.height,
                         .width = network.width,
                         .is_planar = input.layout == PictureLayout::kNchw};
  if (input.color == Color::kGray && picture.format != PixelFormat::kGray)
    work.gray_weights = GrayWeights(picture.format, input.filter);
  const ResizeAxis columns = Visible(ExtentAcross(transform), network.width);
  const ResizeAxis rows = Visible(ExtentDown(transform), network.height);
  input.filter == Filter::kOpenCvLinear ? DescribeAsOpenCv(columns, rows, work)
                                        : DescribeAsPillow(columns, rows, input, work);
  for (int channel = 0; channel < work.channels; ++channel) {
    for (int level = 0; level < PixelTransform::kPadding; ++level)
      work.levels.push_back(Normalize(level, input, channel));
    work.levels.push_back(PaddingOf(input, channel));
  }
  return work;
}

}  // namespace assay
