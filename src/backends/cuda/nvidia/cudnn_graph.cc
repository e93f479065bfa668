#include "backends/cuda/nvidia/cudnn_graph.h"

#include <algorithm>
#include <array>

namespace assay::cuda {
namespace {

constexpr int kPropagateNan = 1;  // CUDNN_PROPAGATE_NAN, whose type is deprecated while its attribute is not.

using Numbers = std::vector<int64_t>;

enum OperandId : int64_t { kInput, kWeights, kBias, kResidual, kOutput, kFirstVirtual };

// Returns nullopt for an activation that would take several cuDNN operations.
std::optional<Descriptor> ActivationOf(const Activation& activation) {
  Descriptor pointwise(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  cudnnPointwiseMode_t mode = CUDNN_POINTWISE_RELU_FWD;
  const auto set = [&](cudnnBackendAttributeName_t name, double value) {
    pointwise.Set(name, CUDNN_TYPE_DOUBLE, value);
  };
  switch (activation.kind) {
    case Activation::kClamp:
    case Activation::kLeakyRelu: {
      const bool clamps = activation.kind == Activation::kClamp;
      if (clamps && activation.alpha != 0) return std::nullopt;
      if (clamps && activation.beta != kInfinity) set(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, activation.beta);
      set(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 0);
      set(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, activation.alpha);
      // Or an overflow would become a zero, which no check for finite values sees.
      pointwise.Set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION, kPropagateNan);
      break;
    }
    case Activation::kSilu:
      mode = CUDNN_POINTWISE_SWISH_FWD;
      set(CUDNN_ATTR_POINTWISE_SWISH_BETA, 1);
      break;
    case Activation::kSigmoid:
      mode = CUDNN_POINTWISE_SIGMOID_FWD;
      break;
    case Activation::kTanh:
      mode = CUDNN_POINTWISE_TANH_FWD;
      break;
    case Activation::kGelu:
      mode = CUDNN_POINTWISE_GELU_FWD;
      break;
    default:
      return std::nullopt;
  }
  return pointwise.Set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
      .Set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .Finalize();
}

Descriptor Addition() {
  return Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
      .Set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, CUDNN_POINTWISE_ADD)
      .Set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .Finalize();
}

class GraphWriter {
 public:
  explicit GraphWriter(const ConvProblem& problem) : problem_(problem) {}

  Descriptor Write(cudnnHandle_t handle) {
    const std::vector<Stage> stages = EpilogueStages();
    Descriptor value = Result(stages.empty());
    std::vector<Descriptor> operations = {Convolution(value)};
    for (const Stage& stage : stages) {
      const Descriptor next = Result(&stage == &stages.back());
      Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
      operation.Link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {stage.pointwise})
          .Link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {value})
          .Link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {next})
          .Set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_TYPE_FLOAT, 1.0F)
          .Set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, 1.0F);
      if (stage.other) operation.Link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {*stage.other});
      operations.push_back(operation.Finalize());
      value = next;
    }
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
        .Link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
        .Finalize();
    return graph;
  }

 private:
  struct Stage {
    Descriptor pointwise;
    std::optional<Descriptor> other;
  };

  // Intermediate tensors are virtual: FP32, and never stored.
  Descriptor Tensor(int64_t id, const LibraryImage& image) {
    const bool is_virtual = id >= kFirstVirtual;
    const bool half = problem_.half && !is_virtual;
    const int64_t row = image.width * image.pixel_stride;
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, half ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT)
        .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64,
             Numbers{image.batch, image.channels, image.height, image.width})
        .Set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64,
             Numbers{image.height * row, 1, row, image.pixel_stride})
        .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
        .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, int64_t{16})
        .Set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual)
        .Finalize();
  }

  LibraryImage OutputWithStride(int64_t pixel_stride) const {
    LibraryImage image = problem_.output;
    image.pixel_stride = pixel_stride;
    return image;
  }

  Descriptor Result(bool is_last) {
    return is_last ? Tensor(kOutput, problem_.output)
                   : Tensor(next_virtual_++, OutputWithStride(problem_.output.channels));
  }

  // The residual comes before the bias, which is the order of cuDNN's precompiled fused kernels.
  std::vector<Stage> EpilogueStages() {
    std::vector<Stage> stages;
    if (!problem_.is_fused) return stages;
    const Epilogue& epilogue = problem_.epilogue;
    const int64_t channels = problem_.output.channels;
    const auto add_residual = [&] {
      stages.push_back({Addition(), Tensor(kResidual, OutputWithStride(problem_.residual_pixel_stride))});
    };
    if (epilogue.residual == Residual::kBeforeActivation) add_residual();
    stages.push_back({Addition(), Tensor(kBias, {1, channels, 1, 1, channels})});
    if (epilogue.activation.kind != Activation::kNone) {
      const std::optional<Descriptor> activation = ActivationOf(epilogue.activation);
      if (!activation) throw Declined(Format("cuDNN cannot fuse {}", NameOf(epilogue.activation)));
      stages.push_back({*activation});
    }
    if (epilogue.residual == Residual::kAfterActivation) add_residual();
    return stages;
  }

  // A transposed convolution is the gradient of a plain one with respect to its input.
  Descriptor Convolution(const Descriptor& result) {
    const auto [y, x] = problem_.window;
    const Descriptor window =
        Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
            .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
            .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{2})
            .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, Numbers{y.pad_before, x.pad_before})
            .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, Numbers{y.pad_after, x.pad_after})
            .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, Numbers{y.dilation, x.dilation})
            .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, Numbers{y.stride, x.stride})
            .Finalize();
    const int64_t filters = (problem_.transposed ? problem_.input : problem_.output).channels;
    const int64_t depth = (problem_.transposed ? problem_.output : problem_.input).channels / problem_.groups;
    const Descriptor weights = Tensor(kWeights, {filters, depth, y.size, x.size, depth});
    const Descriptor input = Tensor(kInput, problem_.input);
    if (problem_.transposed) {
      return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, {input})
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, {weights})
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, {result})
          .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, {window})
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
          .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, CUDNN_TYPE_FLOAT, 0.0F)
          .Finalize();
    }
    return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
        .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, {input})
        .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, {weights})
        .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, {result})
        .Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, {window})
        .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
        .Set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F)
        .Finalize();
  }

  const ConvProblem& problem_;
  int64_t next_virtual_ = kFirstVirtual;
};

}  // namespace

void Ask(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  if (status == CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING ||
      status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE) {
    ThrowUnavailable(
        "a library that cuDNN needs is missing, such as NVRTC or one of its own libcudnn_*.so.9: {}",
        std::string_view(cudnnGetErrorString(status)));
  }
  std::array<char, 300> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size() - 1);
  std::ranges::replace(detail, '\n', ' ');
  throw Declined(
      Format("{} {}", std::string_view(cudnnGetErrorString(status)), std::string_view(detail.data())));
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t handle = nullptr;
  Check(cudnnBackendCreateDescriptor(type, &handle), "creating a descriptor");
  handle_ = Owned(handle, cudnnBackendDestroyDescriptor);
}

Descriptor& Descriptor::Link(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others) {
  std::vector<cudnnBackendDescriptor_t> handles;
  for (const Descriptor& other : others) {
    handles.push_back(other.get());
    Keep(other);
  }
  return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles);
}

Descriptor& Descriptor::Keep(const Descriptor& other) {
  linked_.push_back(other);
  return *this;
}

Descriptor& Descriptor::Finalize() {
  Ask(cudnnBackendFinalize(get()));
  return *this;
}

int64_t Descriptor::Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t most,
                        void* values) const {
  int64_t count = 0;
  Ask(cudnnBackendGetAttribute(get(), name, type, most, &count, values));
  return count;
}

std::vector<int64_t> OperandIds(const ConvProblem& problem) {
  std::vector<int64_t> ids = {kInput, kWeights, kOutput};
  if (problem.is_fused) ids.push_back(kBias);
  if (problem.epilogue.residual != Residual::kNone) ids.push_back(kResidual);
  return ids;
}

Descriptor DescribeConv(cudnnHandle_t handle, const ConvProblem& problem) {
  return GraphWriter(problem).Write(handle);
}

}  // namespace assay::cuda
