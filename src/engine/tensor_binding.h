// A model with float tensors for one sample, which stay where they are from run to run.
#pragma once

#include <span>
#include <string>

namespace assay {

class TensorBinding {
 public:
  virtual ~TensorBinding() = default;

  // Returns the values of an input, or of an output whose shape is fixed.
  virtual std::span<float> Values(const std::string& name) = 0;
  virtual void Run() = 0;
};

}  // namespace assay
