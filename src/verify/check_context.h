// All that a check may use: the model, the samples, the reference, and one compiled engine.
#pragma once

#include <algorithm>

#include "backends/registry.h"
#include "engine/frame_split.h"
#include "engine/manifest.h"
#include "verify/finding.h"
#include "verify/reference.h"

namespace assay {

// The error that FP16 may cause in a tensor, as a fraction of the tensor's peak.
inline constexpr double kAllowedWhenRounded = 2e-2;

// BF16 has three bits fewer, but only a layer's operands are rounded to it.
constexpr double AllowedWhenRounded(Rounding rounding) {
  return rounding == Rounding::kBfloat16 ? 5e-2 : kAllowedWhenRounded;
}

struct LayerError {
  std::string layer;  // "Conv '/stem/conv'"
  std::string tensor;
  double error = 0;  // As a fraction of the tensor's peak. For an 8-bit tensor, in quantisation steps.
  double allowed = 0;

  bool IsWithin() const { return error <= allowed; }
};

// The most that changing one input, or one frame of it, moves the outputs.
struct Response {
  std::string input;  // As a message describes it.
  double model = 0;
  double engine = 0;
};

// What the builder intends besides the pipeline, for the gate to judge.
struct Proposal {
  FindingsByCheck findings;                 // From the steps before the gate. They join that check's own.
  const FrameSplit* frame_split = nullptr;  // If a policy's steps are to use one.
  const Recording* recording = nullptr;     // If the engine comes from a file.
  bool is_int8_only = false;                // The device cannot keep a node in float.
};

struct CheckContext {
  const BoundModel& model;
  const Samples& samples;
  Reference& reference;
  const Pipeline& pipeline;
  int threads = 1;
  Proposal proposal;

  const std::vector<StageInfo>& stages() const { return pipeline.spec().stages; }
  const Precision& precision() const { return pipeline.spec().precision; }

  // Returns the engine's outputs, as a user would get them.
  NamedTensors Run(const NamedTensors& inputs) const { return pipeline.RunInBatches(inputs); }
  // Returns the engine's outputs for the samples.
  const Answers& answers() {
    return kept_answers ? *kept_answers
                        : kept_answers.emplace(RunEach(samples, std::bind_front(&CheckContext::Run, this)));
  }

  bool IsBf16() const { return precision().name == "bf16"; }
  std::string_view HalfName() const { return IsBf16() ? "BF16" : "FP16"; }
  // Whether we lowered the model to FP16 or BF16, and a back end here really computes in it.
  bool ComputesInHalf() const {
    return !precision().half_nodes.empty() && std::ranges::any_of(stages(), [&](const StageInfo& stage) {
      const Backend& backend = FindBackend(stage.backend);
      return IsBf16() ? backend.ComputesInBfloat16() : backend.ComputesInHalf();
    });
  }
  // Whether we lowered the model to INT8.
  bool IsQuantized() const { return !precision().quantization.empty(); }
  // Whether an offline compiler built the first stage, so that it cannot be cut or looked into.
  bool IsPrecompiled() const { return pipeline.spec().precompiled != nullptr; }
  // Returns the coarsest rounding in the model or in the engine.
  Rounding rounding() const {
    if (IsQuantized()) return Rounding::kEightBit;
    return !ComputesInHalf() ? reference.rounding() : IsBf16() ? Rounding::kBfloat16 : Rounding::kFloat16;
  }
  // Returns the reference's outputs with that rounding simulated.
  const Answers& disturbed_answers() const {
    return IsQuantized() ? reference.quantized_answers(precision().quantization)
                         : reference.disturbed_answers(rounding());
  }

  // Measurements, kept for later checks, the verdict and the report. None of them changes the engine.
  std::optional<Answers> kept_answers;
  std::optional<Answers> simulated_bf16;  // What another processor will give, if this one lacks BF16.
  std::vector<Response> responses;
  std::vector<Sensitivity> sensitivity;
};

}  // namespace assay
