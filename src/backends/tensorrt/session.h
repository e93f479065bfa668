// Runs a plan, from host tensors or pictures to host results. A plan is an interface here, so that this
// compiles without TensorRT or CUDA.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "backends/cuda/device.h"
#include "backends/tensorrt/portable.h"

namespace assay::tensorrt {

// For an output whose shape is known only during a run. Both are called from within Execution::Enqueue.
struct OutputAllocator {
  std::function<void*(size_t bytes)> reserve;
  std::function<void(const Shape&)> note_shape;
};

// An execution context. A CUDA graph that has captured Enqueue is valid only until the context is next
// changed, and Enqueue must have run once, uncaptured, since the last change.
class Execution {
 public:
  virtual ~Execution() = default;

  // Throws, naming the input, if the profile does not allow the shape.
  virtual void SetInputShape(const std::string& name, const Shape& shape) = 0;
  // Call this after every input has its shape. A data-dependent dimension is kOpen.
  virtual Shape OutputShape(const std::string& name) const = 0;
  virtual void SetAddress(const std::string& name, void* address) = 0;
  virtual void SetAllocator(const std::string& name, OutputAllocator allocator) = 0;
  virtual void Enqueue(cuda::Stream& stream) = 0;
};

// Safe to share between threads.
class RunnablePlan {
 public:
  virtual ~RunnablePlan() = default;

  // With the plan's own names and types, and in its own order.
  virtual const std::vector<InputRange>& inputs() const = 0;
  virtual const std::vector<TensorInfo>& outputs() const = 0;

  virtual int64_t ActivationBytes() const = 0;
  // `activations` is device memory of the plan's activation size. Contexts may share it if they never run at
  // the same time. The context must not outlive the plan.
  virtual std::unique_ptr<Execution> NewExecution(void* activations) const = 0;
};

// The session has its own stream and buffers, and a context and a CUDA graph for each batch size. `inputs`
// and `outputs` give the order and the types that its caller uses; they are matched to the plan's by name.
// Throws kUnsupported if one has no match.
std::unique_ptr<Session> NewPlanSession(const cuda::Device& device, const RunnablePlan& plan,
                                        std::span<const TensorInfo> inputs,
                                        std::span<const TensorInfo> outputs);

}  // namespace assay::tensorrt
