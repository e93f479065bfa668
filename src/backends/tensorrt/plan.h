// A plan that has been loaded onto the GPU. Only its first optimisation profile is used.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "backends/tensorrt/device.h"
#include "backends/tensorrt/execution.h"

namespace assay::tensorrt {

class LoadedPlan final : public RunnablePlan {
 public:
  // Throws kInvalid if the bytes are damaged or were built for another TensorRT or GPU, and kUnsupported
  // unless every input and output is a dense tensor on the GPU.
  explicit LoadedPlan(std::string_view bytes);

  const std::vector<InputRange>& inputs() const override { return inputs_; }
  const std::vector<TensorInfo>& outputs() const override { return outputs_; }
  int64_t ActivationBytes() const override;
  // If `activations` is null, the context can only infer shapes.
  std::unique_ptr<Execution> NewExecution(void* activations) const override;

  // See OutputsAt.
  std::vector<TensorInfo> OutputsFor(const std::vector<Shape>& input_shapes) const;

 private:
  std::unique_ptr<nvinfer1::IRuntime> runtime_;  // It must outlive the engine.
  std::unique_ptr<nvinfer1::ICudaEngine> engine_;
  std::vector<InputRange> inputs_;
  std::vector<TensorInfo> outputs_;
};

}  // namespace assay::tensorrt
