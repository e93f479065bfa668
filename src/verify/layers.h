// Comparing an engine with the reference one layer at a time.
//
// Each layer gets the reference's own inputs, so an error cannot be inherited or grow. The graph is worked
// through in stretches, so memory stays bounded however large the model is.
#pragma once

#include <string>
#include <vector>

#include "verify/trial.h"

namespace assay {

struct LayerError {
  std::string layer;  // "Conv '/stem/conv'": the last convolution or product before the tensor, if any.
  std::string tensor;
  double error = 0;  // Over the tensor's peak. For 8 bits, in steps.
  double allowed = 0;
  double peak = 0;

  bool IsWithin() const { return error <= allowed; }
};

// In the graph's order. A layer ends where a convolution or a product begins, or where values are quantised.
std::vector<LayerError> CompareLayers(const Trial& trial, const NamedTensors& inputs);

}  // namespace assay
