#include "backends/cuda/conv_forms.h"

#include <array>

#include "base/error.h"

namespace assay::cuda {

// One operand, as the library will get it: in place, or through scratch with its channels padded.
struct Staged {
  Place original;
  LibraryImage image;
  bool is_in_place = false;

  Layout DenseLayout() const {
    return Layout::Dense({image.batch, image.channels, image.height, image.width}, ChannelsLast(4));
  }
};

namespace {

// Tensor cores load 16 bytes at a time.
constexpr int64_t kVectorBytes = 16;

bool IsFused(ConvForm form) { return form == ConvForm::kFusedOnViews || form == ConvForm::kFusedOnCopies; }

Staged Stage(const Place& place, int64_t channels, bool half, bool takes_views) {
  const Shape& shape = place.layout.shape;
  Staged staged = {place, {shape[0], channels, shape[2], shape[3], channels}};
  const std::optional<Layout> pixels =
      place.layout.Transposed(ChannelsLast(4)).Reshaped({shape[0] * shape[2] * shape[3], shape[1]});
  if (!pixels || !pixels->IsContiguousAlong(1) || place.half != half || shape[1] != channels ||
      place.FirstByte() % kVectorBytes != 0)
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

// Returns where the library finds the operand. A copy, if it needs one, is added to `copies`.
Place Bring(StepWriter& copies, const Staged& staged, bool half) {
  if (staged.is_in_place) return staged.original;
  Place copy = copies.Scratch(staged.DenseLayout(), half);
  const int64_t real = staged.original.layout.shape[1];
  copies.Map(Channels(copy, 0, real), staged.original);
  if (real == staged.image.channels) return copy;
  // Uninitialised padding might be NaN, which a weight of zero would not cancel.
  const Place padding = Channels(copy, real, staged.image.channels - real);
  const Place zero = copies.Constant(Tensor(DataType::kFloat32, {}));
  copies.Map(padding, zero.With(zero.layout.BroadcastTo(padding.layout.shape)));
  return copy;
}

// Uploads the tensor with its axes in that order, and zeros after its own elements along each.
Place Upload(const StepWriter& writer, const Tensor& tensor, const Shape& shape, const AxisOrder& order,
             bool half) {
  Tensor padded(DataType::kFloat32, shape);
  Layout inner = Layout::Dense(shape, order);
  inner.shape = tensor.shape();
  CopyElements(tensor, Layout::Dense(tensor.shape()), padded, inner);
  return writer.Constant(padded.As(half ? DataType::kFloat16 : DataType::kFloat32)).With(inner);
}

bool HasAlignedHalfVectors(const Place& place) {
  constexpr int kVector = TensorCoreConvKernel::kVector;
  const Layout& layout = place.layout;
  const auto is_aligned = [&](int axis) {
    return layout.shape[axis] == 1 || layout.strides[axis] % kVector == 0;
  };
  return place.half && place.FirstByte() % kVectorBytes == 0 && layout.shape[1] % kVector == 0 &&
         layout.strides[1] == 1 && is_aligned(0) && is_aligned(2) && is_aligned(3);
}

}  // namespace

std::string_view NameOf(ConvForm form) {
  constexpr std::array<std::string_view, static_cast<size_t>(ConvForm::kCount)> kNames = {
      "cudnn fused", "cudnn fused, dense", "cudnn", "cudnn, dense", "mma", "direct"};
  return kNames.at(static_cast<size_t>(form));
}

struct ConvLayer::Staging {
  Staged input;
  Staged residual;
  Staged output;
};

std::string ConvLayer::Key() const {
  const Activation& activation = conv_.epilogue.activation;
  std::string key = Format("{} {} {} {} {} {} {}", half_ ? "fp16" : "fp32", conv_.transposed, conv_.groups,
                           static_cast<int>(activation.kind), activation.alpha, activation.beta,
                           static_cast<int>(conv_.epilogue.residual));
  for (const WindowAxis& axis : {conv_.window.y, conv_.window.x})
    key += Format(" {},{},{},{},{}", axis.size, axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
  for (const Place& place : {input_, residual_, output_}) {
    key += Format(" {}+{}", place.half ? 'h' : 'f', place.FirstByte() % kVectorBytes);
    for (int axis = 0; axis < 4; ++axis) {
      const int64_t length = place.layout.shape[axis];
      key += Format(",{}/{}", length, length == 1 ? 0 : place.layout.strides[axis]);
    }
  }
  return key;
}

int64_t ConvLayer::ChannelMultiple() const { return conv_.groups == 1 ? kVectorBytes / (half_ ? 2 : 4) : 1; }

ConvLayer::Staging ConvLayer::StagingFor(ConvForm form) const {
  const auto stage = [&](const Place& place, bool takes_views) {
    return Stage(place, RoundUp(place.layout.shape[1], ChannelMultiple()), half_, takes_views);
  };
  const bool takes_views = form == ConvForm::kFusedOnViews || form == ConvForm::kPlainOnViews;
  // An unfinished result goes to scratch, since no kernel's output overlaps its input.
  Staged output = stage(output_, takes_views && IsFused(form));
  output.is_in_place = output.is_in_place && IsFused(form);
  const bool adds_residual = IsFused(form) && conv_.epilogue.residual != Residual::kNone;
  return {stage(input_, takes_views), adds_residual ? stage(residual_, takes_views) : output, output};
}

ConvProblem ConvLayer::ProblemFor(ConvForm form) const {
  const Staging staging = StagingFor(form);
  return {.input = staging.input.image,
          .output = staging.output.image,
          .residual_pixel_stride = staging.residual.image.pixel_stride,
          .window = conv_.window,
          .groups = conv_.groups,
          .transposed = conv_.transposed,
          .half = half_,
          .is_fused = IsFused(form),
          .epilogue = IsFused(form) ? conv_.epilogue : Epilogue{}};
}

Place ConvLayer::PaddedWeights(const StepWriter& writer) {
  if (!padded_weights_) {
    Shape shape = conv_.weights.shape();
    for (const int axis : {0, 1}) shape[axis] = RoundUp(shape[axis], ChannelMultiple());
    padded_weights_ = Upload(writer, conv_.weights, shape, ChannelsLast(4), half_);
  }
  return *padded_weights_;
}

Place ConvLayer::PaddedBias(const StepWriter& writer, bool half) const {
  return Upload(writer, conv_.bias, {RoundUp(output_.layout.shape[1], ChannelMultiple())}, {0}, half);
}

std::function<ConvKernel(char*)> ConvLayer::KernelWith(const Place& weights, const Place& bias) const {
  const ConvKernel kernel = {SizeOf(input_), SizeOf(output_),  conv_.window,
                             conv_.groups,   conv_.transposed, conv_.epilogue};
  return [kernel, places = std::array{output_, input_, residual_, weights, bias}](char* block) {
    ConvKernel bound = kernel;
    bound.output = places[0].In(block);
    bound.input = places[1].In(block);
    bound.residual = places[2].In(block);
    bound.weights = places[3].In(block);
    bound.bias = places[4].In(block);
    return bound;
  };
}

void ConvLayer::WriteLibraryCall(StepWriter& writer, ConvForm form, const LibraryCall& call) {
  const Staging staging = StagingFor(form);
  const bool adds_residual = IsFused(form) && conv_.epilogue.residual != Residual::kNone;
  const Place bias = PaddedBias(writer, half_ && IsFused(form));
  const Place target =
      staging.output.is_in_place ? output_ : writer.Scratch(staging.output.DenseLayout(), half_);
  const Place source = Bring(writer, staging.input, half_);
  const Place residual = adds_residual ? Bring(writer, staging.residual, half_) : target;
  writer.GroupActions();
  writer.Call(call, {source, PaddedWeights(writer), bias, residual, target});

  const Place real = Channels(target, 0, output_.layout.shape[1]);
  if (!IsFused(form)) {
    writer.Map(output_, real, conv_.epilogue, conv_.epilogue.residual == Residual::kNone ? real : residual_,
               bias.With({output_.layout.shape, {0, 1, 0, 0}}));
  } else if (!staging.output.is_in_place) {
    writer.Map(output_, real);
  }
}

void ConvLayer::WriteTensorCoreKernel(StepWriter& writer) {
  constexpr int64_t kTile = TensorCoreConvKernel::kTile;
  const Shape& shape = output_.layout.shape;
  const uint32_t pixels = IndexCount(shape) / shape[1];
  writer.Launch({DivideUp(int64_t{pixels}, kTile), DivideUp(shape[1], kTile)},
                [conv = KernelWith(PaddedWeights(writer), PaddedBias(writer, false)), pixels,
                 is_input_aligned = HasAlignedHalfVectors(input_),
                 is_output_aligned = HasAlignedHalfVectors(output_)](char* block) {
                  return TensorCoreConvKernel{conv(block), pixels, is_input_aligned, is_output_aligned};
                });
}

void ConvLayer::Write(StepWriter& writer, ConvForm form, const LibraryCall& call) {
  if (UsesCudnn(form)) {
    WriteLibraryCall(writer, form, call);
  } else if (form == ConvForm::kTensorCoreKernel) {
    WriteTensorCoreKernel(writer);
  } else {
    // Neighbouring threads compute neighbouring output channels, so those weights are neighbours too.
    const AxisOrder order =
        conv_.transposed && conv_.groups == 1 ? AxisOrder{2, 3, 0, 1} : AxisOrder{2, 3, 1, 0};
    writer.Launch(output_.layout.shape,
                  KernelWith(Upload(writer, conv_.weights, conv_.weights.shape(), order, false),
                             PaddedBias(writer, false)));
  }
}

void ConvLayer::WriteTrialData(StepWriter& writer) const {
  const auto fill = [&](const Place& place, float scale) {
    if (place.constant != nullptr) return;
    writer.Launch(place.layout.shape,
                  [place, scale](char* block) { return NoiseKernel{SizeOf(place), place.In(block), scale}; });
  };
  fill(input_, 1);
  if (conv_.epilogue.residual != Residual::kNone) fill(residual_, -1);
  fill(output_, NAN);
}

void ConvLayer::WriteCheck(StepWriter& writer, int* has_mismatch) {
  constexpr uint32_t kMostChecked = 1024;
  const uint32_t elements = IndexCount(output_.layout.shape);
  writer.Launch({std::min(elements, kMostChecked)},
                [conv = KernelWith(PaddedWeights(writer), PaddedBias(writer, false)), elements,
                 tolerance = half_ ? 1e-2F : 2e-4F, has_mismatch](char* block) {
                  return ConvCheckKernel{conv(block), elements, tolerance, has_mismatch};
                });
}

}  // namespace assay::cuda
