// One compiled engine before the gate: all that a check may use.
#pragma once

#include "engine/pipeline.h"
#include "verify/finding.h"
#include "verify/reference.h"

namespace assay {

// For plain tensors that went through FP16, over their peak.
inline constexpr double kAllowedWhenRounded = 2e-2;

struct LayerError {
  std::string layer;  // "Conv '/stem/conv'"
  std::string tensor;
  double error = 0;  // Over the tensor's peak. For 8 bits, in steps.
  double allowed = 0;

  bool IsWithin() const { return error <= allowed; }
};

// The most that changing one input, or one frame of it, moves the outputs.
struct Response {
  std::string input;  // As a message describes it.
  double model = 0;
  double engine = 0;
};

struct CheckContext {
  const BoundModel& model;
  const Samples& samples;
  Reference& reference;
  const std::vector<StageInfo>& stages;
  const Pipeline& pipeline;
  int threads = 1;

  // The engine's outputs, as a user would get them.
  NamedTensors Run(const NamedTensors& inputs) const;
  // For the samples.
  const Answers& answers();

  // Whether we lowered the model to FP16, and this back end really computes so.
  bool IsLowered() const;
  // Whether we lowered it to INT8.
  bool IsQuantized() const { return !model.manifest.quantization.empty(); }
  // Whether a real NPU runs it.
  bool IsOnNpu() const { return model.manifest.precompiled != nullptr; }
  // The coarsest in the model or in the engine.
  Rounding rounding() const {
    return IsQuantized() ? Rounding::kEightBit : IsLowered() ? Rounding::kFloat16 : reference.rounding();
  }
  const Answers& disturbed_answers() const {
    return IsQuantized() ? reference.quantized_answers() : reference.disturbed_answers(rounding());
  }

  std::optional<Answers> kept_answers;
  bool may_split = true;  // Left by the batch check, for the manifest.
  // Left by the frames check, if it passed.
  std::optional<std::map<std::string, std::string>> frame_caches;
  std::vector<Response> responses;       // Left by the sensitivity check, for the report.
  std::vector<Sensitivity> sensitivity;  // And for the verdict.
  std::vector<Probe> probes;             // Left by the corners and swaps checks, for the manifest.
};

}  // namespace assay
