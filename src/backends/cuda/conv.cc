// What cuDNN will take depends on its version and on the GPU, so we ask. In turn: everything fused, on the
// views as they are; the same on dense copies; a plain convolution and then our epilogue; and last, our own
// kernel.
#include <array>

#include "backends/cuda/step_writer.h"
#include "base/arithmetic.h"

namespace assay::cuda {
namespace {

struct Attempt {
  const char* name;
  bool takes_views;
  bool is_fused;
};

constexpr std::array kAttempts = {Attempt{"cudnn fused", true, true},
                                  Attempt{"cudnn fused, dense", false, true}, Attempt{"cudnn", false, false}};

// Tensor cores load 16 bytes at a time.
constexpr int64_t kVectorBytes = 16;

// One operand, as the library will get it: in place, or through scratch with its channels padded.
struct Staged {
  Place original;
  LibraryImage image;
  bool is_in_place = false;

  Layout DenseLayout() const {
    return Layout::Dense({image.batch, image.channels, image.height, image.width}, ChannelsLast(4));
  }
};

Staged Stage(const Place& place, int64_t channels, bool half, bool takes_views) {
  const Shape& shape = place.layout.shape;
  Staged staged = {place, {shape[0], channels, shape[2], shape[3], channels}};
  const std::optional<Layout> pixels =
      place.layout.Transposed(ChannelsLast(4)).Reshaped({shape[0] * shape[2] * shape[3], shape[1]});
  if (!pixels || place.half != half || shape[1] != channels || place.FirstByte() % kVectorBytes != 0)
    return staged;
  const int64_t stride = pixels->shape[0] == 1 ? channels : pixels->strides[0];
  staged.is_in_place = stride == channels || (takes_views && stride > channels &&
                                              stride * place.ElementBytes() % kVectorBytes == 0);
  if (staged.is_in_place) staged.image.pixel_stride = stride;
  return staged;
}

Place Channels(const Place& place, int64_t first, int64_t count) {
  return place.With(place.layout.Sliced(1, first, count));
}

Place Bring(StepWriter& writer, const Staged& staged, bool half) {
  if (staged.is_in_place) return staged.original;
  Place copy = writer.Scratch(staged.DenseLayout(), half);
  const int64_t real = staged.original.layout.shape[1];
  writer.Map(Channels(copy, 0, real), staged.original);
  if (real == staged.image.channels) return copy;
  // Whatever was there might be NaN, which a weight of zero would not cancel.
  const Place padding = Channels(copy, real, staged.image.channels - real);
  const Place zero = writer.Constant(Tensor(DataType::kFloat32, {}));
  writer.Map(padding, zero.With(zero.layout.BroadcastTo(padding.layout.shape)));
  return copy;
}

// With zeros after its own elements along each axis.
Tensor Padded(const Tensor& tensor, const Shape& shape, const AxisOrder& order, bool half) {
  Tensor padded(DataType::kFloat32, shape);
  Layout inner = Layout::Dense(shape, order);
  inner.shape = tensor.shape();
  CopyElements(tensor, Layout::Dense(tensor.shape()), padded, inner);
  return padded.As(half ? DataType::kFloat16 : DataType::kFloat32);
}

bool TryLibrary(StepWriter& writer, const ConvOp& conv, bool half, std::span<const Place> inputs,
                const Place& output, const Attempt& attempt) {
  const int64_t multiple = conv.groups == 1 ? kVectorBytes / (half ? 2 : 4) : 1;
  const auto stage = [&](const Place& place) {
    return Stage(place, RoundUp(place.layout.shape[1], multiple), half, attempt.takes_views);
  };
  const Staged input = stage(inputs[0]);
  const Staged residual = stage(inputs.size() > 1 ? inputs[1] : output);
  Staged result = stage(output);
  // An unfinished result goes to scratch, since no kernel's output overlaps its input.
  if (!attempt.is_fused) result.is_in_place = false;
  const std::optional<LibraryCall> call =
      writer.context().stream.PlanConv({.input = input.image,
                                        .output = result.image,
                                        .residual_pixel_stride = residual.image.pixel_stride,
                                        .window = conv.window,
                                        .groups = conv.groups,
                                        .transposed = conv.transposed,
                                        .half = half,
                                        .is_fused = attempt.is_fused,
                                        .epilogue = attempt.is_fused ? conv.epilogue : Epilogue{}},
                                       writer.context().tuning);
  if (!call) return false;

  Shape shape = conv.weights.shape();
  for (const int axis : {0, 1}) shape[axis] = RoundUp(shape[axis], multiple);
  const Place weights = writer.Constant(Padded(conv.weights, shape, ChannelsLast(4), half));
  const Place bias =
      writer.Constant(Padded(conv.bias, {result.image.channels}, {0}, half && attempt.is_fused));
  const Place source = Bring(writer, input, half);
  const Place target = result.is_in_place ? output : writer.Scratch(result.DenseLayout(), half);
  writer.Call(*call,
              {source, weights, bias,
               attempt.is_fused && inputs.size() > 1 ? Bring(writer, residual, half) : target, target});

  const Place real = Channels(target, 0, output.layout.shape[1]);
  if (!attempt.is_fused) {
    writer.Map(output, real, conv.epilogue, inputs.size() > 1 ? inputs[1] : real,
               bias.With({output.layout.shape, {0, 1, 0, 0}}));
  } else if (!result.is_in_place) {
    writer.Map(output, real);
  }
  return true;
}

}  // namespace

std::string WriteConv(StepWriter& writer, const ConvOp& conv, bool half, std::span<const Place> inputs,
                      const Place& output) {
  for (const Attempt& attempt : kAttempts) {
    if (TryLibrary(writer, conv, half, inputs, output, attempt)) return attempt.name;
  }
  const ConvKernel kernel = {SizeOf(inputs[0]), SizeOf(output),  conv.window,
                             conv.groups,       conv.transposed, conv.epilogue};
  const std::array places = {output, inputs[0], inputs.back(), writer.Constant(conv.weights),
                             writer.Constant(conv.bias)};
  writer.Launch(output.layout.shape, [kernel, places](char* block) {
    ConvKernel bound = kernel;
    bound.output = places[0].In(block);
    bound.input = places[1].In(block);
    bound.residual = places[2].In(block);
    bound.weights = places[3].In(block);
    bound.bias = places[4].In(block);
    return bound;
  });
  return "direct";
}

}  // namespace assay::cuda
