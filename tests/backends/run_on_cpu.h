// Running a whole graph on our own back end.
#pragma once

#include <vector>

#include "backends/cpu/backend.h"
#include "backends/onnxruntime/runtime.h"

namespace assay {

inline CompileOptions OptionsFor(const std::vector<Tensor>& inputs, int threads = 1) {
  CompileOptions options = {.threads = threads, .evaluator = EvaluateConstants};
  for (const Tensor& input : inputs) options.input_shapes.push_back(input.shape());
  return options;
}

inline std::vector<Tensor> RunOnCpu(const Graph& graph, const std::vector<Tensor>& inputs, int threads = 1) {
  const std::unique_ptr<Program> program = CpuBackend().Compile(graph, OptionsFor(inputs, threads));
  std::vector<DeviceTensor> operands;
  for (const Tensor& input : inputs) operands.push_back({input});
  std::vector<Tensor> outputs;
  for (const DeviceTensor& output : program->NewSession()->Run(operands, nullptr))
    outputs.push_back(output.tensor);
  return outputs;
}

}  // namespace assay
