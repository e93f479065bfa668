// The right answers: ONNX Runtime, unoptimised, on the original file.
#pragma once

#include <optional>
#include <vector>

#include "backends/onnxruntime/runtime.h"
#include "verify/samples.h"

namespace assay {

// The coarsest rounding in the model as it was given.
enum class Rounding : uint8_t { kFloat32, kFloat16, kEightBit };

// The outputs for each of the samples.
using Answers = std::vector<NamedTensors>;

// Answers are worked out when first asked for, and kept for the next back end that is tried.
class Reference {
 public:
  Reference(const Subject& subject, const Samples& samples, int threads);

  Rounding rounding() const { return rounding_; }

  NamedTensors Run(const NamedTensors& inputs) const { return runtime_.Run(inputs); }
  const Answers& answers();
  // For inputs with noise of the size of the model's own rounding: 1e-6 of their peak in FP32. How far
  // the answers move shows how closely any other order of summation can be expected to match them.
  const Answers& disturbed_answers();

 private:
  const Samples& samples_;
  Rounding rounding_;
  Runtime runtime_;
  std::optional<Answers> answers_;
  std::optional<Answers> disturbed_;
};

// Whether the node's result is 8-bit numbers that stand for real ones.
bool Quantizes(const Node& node);

}  // namespace assay
