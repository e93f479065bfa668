// Running a session on host tensors.
#pragma once

#include "backends/backend.h"

namespace assay {

inline std::vector<Tensor> RunSession(Session& session, const std::vector<Tensor>& inputs,
                                      std::vector<StepTime>* profile = nullptr) {
  std::vector<DeviceTensor> operands;
  for (const Tensor& input : inputs) operands.push_back({input});
  std::vector<Tensor> outputs;
  for (const DeviceTensor& output : session.Run(operands, profile)) outputs.push_back(output.tensor);
  return outputs;
}

}  // namespace assay
