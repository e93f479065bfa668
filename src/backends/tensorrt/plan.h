// A plan that has been loaded onto the GPU. Only its first optimisation profile is used.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "backends/tensorrt/device.h"
#include "backends/tensorrt/portable.h"

namespace assay::tensorrt {

// Safe to share between threads.
class LoadedPlan {
 public:
  // Throws kInvalid if the bytes are damaged or were built for another TensorRT or GPU, and kUnsupported
  // unless every input and output is a dense tensor on the GPU.
  explicit LoadedPlan(std::string_view bytes);

  // With the plan's own names and types, and in its own order.
  const std::vector<InputRange>& inputs() const { return inputs_; }
  const std::vector<TensorInfo>& outputs() const { return outputs_; }

  // See OutputsAt.
  std::vector<TensorInfo> OutputsFor(const std::vector<Shape>& input_shapes) const;

  // The context must not outlive the plan.
  std::unique_ptr<nvinfer1::IExecutionContext> NewContext(
      nvinfer1::ExecutionContextAllocationStrategy memory) const;

 private:
  std::unique_ptr<nvinfer1::IRuntime> runtime_;  // It must outlive the engine.
  std::unique_ptr<nvinfer1::ICudaEngine> engine_;
  std::vector<InputRange> inputs_;
  std::vector<TensorInfo> outputs_;
  mutable std::mutex mutex_;
};

// Throws, naming the input, if the profile does not allow the shape.
void SetInputShape(nvinfer1::IExecutionContext& context, const std::string& name, const Shape& shape);

}  // namespace assay::tensorrt
