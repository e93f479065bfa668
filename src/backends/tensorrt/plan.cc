#include "backends/tensorrt/plan.h"

#include <algorithm>
#include <exception>
#include <map>
#include <utility>

#include "backends/cuda/nvidia/gpu.h"
#include "base/error.h"

namespace assay::tensorrt {
namespace {

DataType TypeOf(const nvinfer1::ICudaEngine& engine, const std::string& name) {
  switch (engine.getTensorDataType(name.c_str())) {
    case nvinfer1::DataType::kFLOAT:
      return DataType::kFloat32;
    case nvinfer1::DataType::kHALF:
      return DataType::kFloat16;
    case nvinfer1::DataType::kINT8:
      return DataType::kInt8;
    case nvinfer1::DataType::kUINT8:
      return DataType::kUint8;
    case nvinfer1::DataType::kINT32:
      return DataType::kInt32;
    case nvinfer1::DataType::kINT64:
      return DataType::kInt64;
    case nvinfer1::DataType::kBOOL:
      return DataType::kBool;
    default:
      ThrowUnsupported("the plan's tensor '{}' has a type that Assay lacks, such as bfloat16 or FP8", name);
  }
}

void RequireDenseOnDevice(const nvinfer1::ICudaEngine& engine, const std::string& name) {
  if (engine.getTensorLocation(name.c_str()) != nvinfer1::TensorLocation::kDEVICE)
    ThrowUnsupported("the plan's tensor '{}' is a shape, not data", name);
  if (engine.getTensorFormat(name.c_str(), 0) != nvinfer1::TensorFormat::kLINEAR)
    ThrowUnsupported("the plan's tensor '{}' is packed: build the plan with linear inputs and outputs", name);
}

// TensorRT's callbacks may not throw, so a failure is kept until it has returned.
class AllocatorAdapter final : public nvinfer1::IOutputAllocator {
 public:
  AllocatorAdapter(OutputAllocator allocator, std::exception_ptr& failure)
      : allocator_(std::move(allocator)), failure_(failure) {}

  void* reallocateOutputAsync(const char* name, void* /*current*/, uint64_t size, uint64_t alignment,
                              cudaStream_t /*stream*/) noexcept override try {
    void* data = allocator_.reserve(size);
    if (alignment > 0 && reinterpret_cast<uintptr_t>(data) % alignment != 0) {
      ThrowUnsupported("TensorRT wants '{}' aligned to {} bytes, which CUDA did not give",
                       std::string_view(name), alignment);
    }
    return data;
  } catch (...) {
    failure_ = std::current_exception();
    return nullptr;
  }

  void notifyShape(const char* /*name*/, const nvinfer1::Dims& dims) noexcept override try {
    allocator_.note_shape(ToShape(dims));
  } catch (...) {
    failure_ = std::current_exception();
  }

 private:
  OutputAllocator allocator_;
  std::exception_ptr& failure_;
};

class PlanExecution final : public Execution {
 public:
  explicit PlanExecution(std::unique_ptr<nvinfer1::IExecutionContext> context)
      : context_(std::move(context)) {}

  void SetInputShape(const std::string& name, const Shape& shape) override {
    if (!context_->setInputShape(name.c_str(), ToDims(shape)))
      Fail(ErrorKind::kInvalid, Format("the plan does not take {} for input '{}'", ToString(shape), name));
  }

  Shape OutputShape(const std::string& name) const override {
    return ToShape(context_->getTensorShape(name.c_str()));
  }

  void SetAddress(const std::string& name, void* address) override {
    if (!context_->setTensorAddress(name.c_str(), address))
      Fail(ErrorKind::kUnavailable, Format("'{}' cannot be bound", name));
  }

  void SetAllocator(const std::string& name, OutputAllocator allocator) override {
    auto adapter = std::make_unique<AllocatorAdapter>(std::move(allocator), failure_);
    if (!context_->setOutputAllocator(name.c_str(), adapter.get()))
      Fail(ErrorKind::kUnavailable, Format("'{}' cannot be given an allocator", name));
    allocators_[name] = std::move(adapter);
  }

  void Enqueue(cuda::Stream& stream) override {
    const bool is_queued = context_->enqueueV3(cuda::HandleOf(stream));
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (!is_queued) Fail(ErrorKind::kUnavailable, "the plan failed to run");
  }

 private:
  std::exception_ptr failure_;
  std::map<std::string, std::unique_ptr<AllocatorAdapter>> allocators_;  // They must outlive the context.
  std::unique_ptr<nvinfer1::IExecutionContext> context_;
};

}  // namespace

LoadedPlan::LoadedPlan(std::string_view bytes) {
  TakeLog();
  runtime_.reset(nvinfer1::createInferRuntime(Logger()));
  if (!runtime_) Fail(ErrorKind::kUnavailable, "TensorRT cannot make a runtime");
  engine_.reset(runtime_->deserializeCudaEngine(bytes.data(), bytes.size()));
  if (!engine_) {
    Fail(ErrorKind::kInvalid,
         "the plan is damaged, is a version-compatible one with host code, or was built for another TensorRT "
         "or GPU: build from the ONNX file that it was made from");
  }
  for (int i = 0; i < engine_->getNbIOTensors(); ++i) {
    const std::string name = engine_->getIOTensorName(i);
    RequireDenseOnDevice(*engine_, name);
    const Shape declared = ToShape(engine_->getTensorShape(name.c_str()));
    if (engine_->getTensorIOMode(name.c_str()) == nvinfer1::TensorIOMode::kOUTPUT) {
      outputs_.push_back({name, TypeOf(*engine_, name), declared});
      continue;
    }
    using Select = nvinfer1::OptProfileSelector;
    const auto at = [&](Select select) {
      const bool is_fixed = std::ranges::count(declared, kOpen) == 0;
      return is_fixed ? declared : ToShape(engine_->getProfileShape(name.c_str(), 0, select));
    };
    inputs_.push_back({name, TypeOf(*engine_, name), at(Select::kMIN), at(Select::kOPT), at(Select::kMAX)});
  }
}

std::vector<TensorInfo> LoadedPlan::OutputsFor(const std::vector<Shape>& input_shapes) const {
  const std::unique_ptr<Execution> execution = NewExecution(nullptr);
  for (size_t i = 0; i < inputs_.size(); ++i) execution->SetInputShape(inputs_[i].name, input_shapes.at(i));
  std::vector<TensorInfo> outputs = outputs_;
  for (TensorInfo& output : outputs) output.shape = execution->OutputShape(output.name);
  return outputs;
}

int64_t LoadedPlan::ActivationBytes() const {
#if NV_TENSORRT_MAJOR == 10 && NV_TENSORRT_MINOR == 0
  return static_cast<int64_t>(engine_->getDeviceMemorySize());
#else
  return engine_->getDeviceMemorySizeV2();
#endif
}

std::unique_ptr<Execution> LoadedPlan::NewExecution(void* activations) const {
  const std::scoped_lock lock(cuda::CaptureMutex());
  std::unique_ptr<nvinfer1::IExecutionContext> context(
      engine_->createExecutionContext(nvinfer1::ExecutionContextAllocationStrategy::kUSER_MANAGED));
  if (!context) Fail(ErrorKind::kUnavailable, "TensorRT cannot make an execution context");
#if NV_TENSORRT_MAJOR == 10 && NV_TENSORRT_MINOR == 0
  if (activations != nullptr) context->setDeviceMemory(activations);
#else
  if (activations != nullptr) context->setDeviceMemoryV2(activations, ActivationBytes());
#endif
  return std::make_unique<PlanExecution>(std::move(context));
}

}  // namespace assay::tensorrt
