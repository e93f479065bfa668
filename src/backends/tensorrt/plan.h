// Building a TensorRT plan, and loading one onto the GPU. Only its first optimisation profile is used.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"
#include "backends/tensorrt/device.h"
#include "backends/tensorrt/session.h"

namespace assay::tensorrt {

// Returns the errors that TensorRT's ONNX parser reports for the graph.
std::vector<std::string> ParserErrors(const Graph& graph, const CompileOptions& options);

// Returns the serialised plan. Kernel timings are kept in the user's cache, separately for each `target`.
// Throws kUnsupported if TensorRT cannot build the graph.
std::string BuildPlan(const Graph& graph, const CompileOptions& options, const std::string& target);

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
