#include "backends/tensorrt/session.h"

#include <algorithm>
#include <deque>
#include <exception>
#include <utility>

#include "base/error.h"

namespace assay::tensorrt {
namespace {

// Memory that only grows. Growing loses its contents.
class Buffer {
 public:
  enum class Place : uint8_t { kDevice, kPinned };
  explicit Buffer(Place place)
      : place_(place), data_(nullptr, place == Place::kDevice ? cudaFree : cudaFreeHost) {}

  // Aligned to 256 bytes or more. Never null, since TensorRT wants an address even for an empty tensor.
  void* Reserve(size_t bytes) {
    if (data_ && bytes <= capacity_) return data_.get();
    data_.reset();
    capacity_ = std::max<size_t>(bytes, 1);
    void* data = nullptr;
    const bool on_device = place_ == Place::kDevice;
    CheckCuda(on_device ? cudaMalloc(&data, capacity_) : cudaMallocHost(&data, capacity_),
              Format("allocating {} bytes {}", capacity_, on_device ? "on the GPU" : "of pinned memory"));
    data_.reset(data);
    return data;
  }

  void* data() const { return data_.get(); }

 private:
  Place place_;
  std::unique_ptr<void, cudaError_t (*)(void*)> data_;
  size_t capacity_ = 0;
};

// An input or an output. As an allocator, it serves an output whose shape is known only during the run.
struct Port final : nvinfer1::IOutputAllocator {
  Port(std::string tensor_name, DataType in_plan, DataType for_caller, size_t position)
      : name(std::move(tensor_name)), plan_type(in_plan), caller_type(for_caller), index(position) {}

  void* reallocateOutputAsync(const char* /*name*/, void* /*current*/, uint64_t size, uint64_t alignment,
                              cudaStream_t /*stream*/) noexcept override {
    try {
      void* data = device.Reserve(size);
      if (alignment > 0 && reinterpret_cast<uintptr_t>(data) % alignment != 0) {
        ThrowUnsupported("TensorRT wants '{}' aligned to {} bytes, which CUDA did not give", name, alignment);
      }
      return data;
    } catch (...) {
      failure = std::current_exception();
      return nullptr;
    }
  }

  void notifyShape(const char* /*name*/, const nvinfer1::Dims& known) noexcept override { dims = known; }

  size_t Bytes() const { return ElementCount(ToShape(dims)) * SizeOf(plan_type); }

  std::string name;
  DataType plan_type;
  DataType caller_type;
  size_t index;  // Among the caller's tensors.
  Buffer device{Buffer::Place::kDevice};
  Buffer pinned{Buffer::Place::kPinned};
  nvinfer1::Dims dims{};       // Of an output, in this run.
  std::exception_ptr failure;  // It cannot be thrown through TensorRT.
};

class PlanSession final : public Session {
 public:
  PlanSession(const LoadedPlan& plan, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs)
      : context_(plan.NewContext(nvinfer1::ExecutionContextAllocationStrategy::kSTATIC)),
        output_count_(outputs.size()) {
    const auto add = [](std::deque<Port>& ports, const auto& own, std::span<const TensorInfo> callers) {
      const auto found = std::ranges::find(callers, own.name, &TensorInfo::name);
      if (found == callers.end()) ThrowUnsupported("the plan has '{}', which the model lacks", own.name);
      ports.emplace_back(own.name, own.type, found->type, found - callers.begin());
    };
    for (const InputRange& input : plan.inputs()) add(inputs_, input, inputs);
    for (const TensorInfo& output : plan.outputs()) add(outputs_, output, outputs);
    if (outputs_.size() != outputs.size())
      ThrowUnsupported("the plan has {} of the model's {} outputs", outputs_.size(), outputs.size());
    CheckCuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "making a stream");
  }

  PlanSession(const PlanSession&) = delete;
  PlanSession& operator=(const PlanSession&) = delete;

  // A failed run may have left work that still uses the buffers. A failure here has nobody to go to.
  ~PlanSession() override {
    cudaStreamSynchronize(stream_);
    context_.reset();
    cudaStreamDestroy(stream_);
  }

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* /*profile*/) override {
    for (Port& port : inputs_) Upload(port, inputs[port.index].tensor.As(port.plan_type));
    for (Port& port : outputs_) BindOutput(port);
    const bool enqueued = context_->enqueueV3(stream_);
    for (Port& port : outputs_) {
      if (port.failure) std::rethrow_exception(std::exchange(port.failure, nullptr));
    }
    if (!enqueued) Fail(ErrorKind::kUnavailable, "the plan failed to run");
    for (Port& port : outputs_) {
      const size_t bytes = port.Bytes();
      Copy(port.pinned.Reserve(bytes), port.device.data(), bytes, cudaMemcpyDeviceToHost);
    }
    CheckCuda(cudaStreamSynchronize(stream_), "running the plan");

    std::vector<DeviceTensor> outputs(output_count_);
    for (const Port& port : outputs_) {
      const std::span bytes(static_cast<const std::byte*>(port.pinned.data()), port.Bytes());
      outputs[port.index] = {
          Tensor::FromBytes(port.plan_type, ToShape(port.dims), bytes).As(port.caller_type)};
    }
    return outputs;
  }

 private:
  void Copy(void* to, const void* from, size_t bytes, cudaMemcpyKind direction) {
    if (bytes > 0) CheckCuda(cudaMemcpyAsync(to, from, bytes, direction, stream_), "copying a tensor");
  }

  void SetAddress(const Port& port, void* address) {
    if (!context_->setTensorAddress(port.name.c_str(), address))
      Fail(ErrorKind::kUnavailable, Format("'{}' cannot be bound", port.name));
  }

  void Upload(Port& port, const Tensor& tensor) {
    const std::span<const std::byte> bytes = tensor.bytes();
    SetInputShape(*context_, port.name, tensor.shape());
    SetAddress(port, port.device.Reserve(bytes.size()));
    std::ranges::copy(bytes, static_cast<std::byte*>(port.pinned.Reserve(bytes.size())));
    Copy(port.device.data(), port.pinned.data(), bytes.size(), cudaMemcpyHostToDevice);
  }

  // Once every input has its shape.
  void BindOutput(Port& port) {
    port.dims = context_->getTensorShape(port.name.c_str());
    const bool depends_on_data = std::ranges::count(ToShape(port.dims), kOpen) > 0;
    SetAddress(port, depends_on_data ? nullptr : port.device.Reserve(port.Bytes()));
    if (depends_on_data && !context_->setOutputAllocator(port.name.c_str(), &port))
      Fail(ErrorKind::kUnavailable, Format("'{}' cannot be given an allocator", port.name));
  }

  std::deque<Port> inputs_;  // The context points to ports, so they must not move.
  std::deque<Port> outputs_;
  std::unique_ptr<nvinfer1::IExecutionContext> context_;
  size_t output_count_;
  cudaStream_t stream_ = nullptr;
};

}  // namespace

std::unique_ptr<Session> NewPlanSession(const LoadedPlan& plan, std::span<const TensorInfo> inputs,
                                        std::span<const TensorInfo> outputs) {
  return std::make_unique<PlanSession>(plan, inputs, outputs);
}

}  // namespace assay::tensorrt
