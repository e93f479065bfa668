// What the model itself answers: ONNX Runtime, unoptimised, on the original file, except where a third
// opinion overrules it.
#pragma once

#include <optional>
#include <vector>

#include "backends/onnxruntime/runtime.h"
#include "passes/quantization.h"
#include "tasks/scores.h"
#include "verify/samples.h"
#include "verify/third_opinion.h"

namespace assay {

// The coarsest rounding in the model as it was given.
enum class Rounding : uint8_t { kFloat32, kFloat16, kBfloat16, kEightBit };

// The outputs for each of the samples.
using Answers = std::vector<NamedTensors>;

// Returns what `run` gives for each sample's inputs.
Answers RunEach(const Samples& samples, const std::function<NamedTensors(const NamedTensors&)>& run);

// What a float tensor inside the model holds.
struct Observed {
  std::string tensor;
  std::string layer;  // "Conv '/stem/conv'"
  Range range;        // Of its finite values.

  double Peak() const { return std::max({0.0F, -range.least, range.greatest}); }
};

// Whether it holds a NaN or has overflowed. Minus infinity has its uses, as a mask or a logarithm.
bool IsBroken(const Tensor& tensor);

// Everything is worked out when first asked for, and kept for the next back end that is tried.
class Reference {
 public:
  Reference(const BoundModel& model, const Samples& samples, int threads);

  Rounding rounding() const { return rounding_; }

  // Returns the nodes for which the reference does not take ONNX Runtime's word.
  const Overruled& overruled() const { return overruled_; }
  // For inputs on which an engine disagrees: seeks a third opinion on each node, once. If that overrules more
  // nodes, all answers are worked out again.
  void Reconsider(const NamedTensors& inputs);

  NamedTensors Run(const NamedTensors& inputs);
  const Answers& answers();
  // Returns the outputs for inputs with noise of the size of that rounding: 1e-6 of their peak in FP32. How
  // far the answers move shows how closely any other order of summation can be expected to match them.
  const Answers& disturbed_answers(Rounding rounding);
  // Returns the outputs of the model as we lowered it to INT8, with its Q/DQ nodes run in float. Every call
  // must give the same quantisation.
  const Answers& quantized_answers(const Quantization& quantization);
  // Returns the range of each layer's result on the first sample, in the graph's order. In an 8-bit graph,
  // each node's.
  const std::vector<Observed>& activations();
  // Returns a sentence that names the first node to give a NaN or an overflow on these inputs.
  std::string DescribeFirstBroken(const NamedTensors& inputs) const;

 private:
  const BoundModel& model_;
  const Samples& samples_;
  int threads_;
  Rounding rounding_;
  Overruled overruled_;
  bool has_reconsidered_ = false;
  std::optional<Runtime> runtime_;
  std::optional<CorrectedRuntime> corrected_;  // In its place, if any node is overruled.
  std::optional<Answers> answers_;
  std::optional<Answers> quantized_;
  std::map<Rounding, Answers> disturbed_;
  std::optional<std::vector<Observed>> activations_;
};

}  // namespace assay
