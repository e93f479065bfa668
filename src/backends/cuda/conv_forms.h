// One convolution of a plan, and the actions that run it in each form.
#pragma once

#include "backends/cuda/step_writer.h"

namespace assay::cuda {

// Whether each input value is read by only a few filters, as in a depthwise layer. Such a layer is
// memory-bound, and gains nothing from running as a matmul.
inline bool IsThin(const ConvOp& conv) {
  constexpr int64_t kMostFilters = 2;
  const Shape& shape = conv.weights.shape();
  return (conv.transposed ? shape[1] : shape[0] / conv.groups) <= kMostFilters;
}

inline bool UsesCudnn(ConvForm form) { return form < ConvForm::kTensorCoreKernel; }
std::string_view NameOf(ConvForm form);

class ConvLayer {
 public:
  // `inputs` are the input, and the residual if the epilogue has one.
  ConvLayer(const ConvOp& conv, bool half, std::span<const Place> inputs, Place output)
      : conv_(conv),
        half_(half),
        input_(inputs.front()),
        residual_(inputs.back()),
        output_(std::move(output)) {}

  const ConvOp& conv() const { return conv_; }
  bool half() const { return half_; }

  // Returns a description of everything that decides which forms can run the layer, and how fast.
  std::string Key() const;
  bool SuitsTensorCoreKernel() const { return half_ && conv_.groups == 1 && !conv_.transposed; }
  // Returns the problem to give to cuDNN, for a form that uses cuDNN.
  ConvProblem ProblemFor(ConvForm form) const;

  // `call` is cuDNN's plan for that form's problem, and is ignored by the other forms.
  void Write(StepWriter& writer, ConvForm form, const LibraryCall& call);

  // For trying a form: fills the inputs with noise, and the output with NaN.
  void WriteTrialData(StepWriter& writer) const;
  // Sets `*has_mismatch`, which is in pinned memory, if a spot check finds the output wrong.
  void WriteCheck(StepWriter& writer, int* has_mismatch);

 private:
  struct Staging;

  int64_t ChannelMultiple() const;
  Staging StagingFor(ConvForm form) const;
  Place PaddedWeights(const StepWriter& writer);
  Place PaddedBias(const StepWriter& writer, bool half) const;
  std::function<ConvKernel(char*)> KernelWith(const Place& weights, const Place& bias) const;
  void WriteLibraryCall(StepWriter& writer, ConvForm form, const LibraryCall& call);
  void WriteTensorCoreKernel(StepWriter& writer);

  const ConvOp& conv_;
  bool half_;
  Place input_;
  Place residual_;  // The same as the input if the layer has no residual.
  Place output_;
  std::optional<Place> padded_weights_;
};

}  // namespace assay::cuda
