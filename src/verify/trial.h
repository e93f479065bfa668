// One compiled engine before the gate: all that a check may use.
#pragma once

#include "engine/pipeline.h"
#include "verify/finding.h"
#include "verify/reference.h"

namespace assay {

struct LayerError {
  std::string layer;  // "Conv '/stem/conv'"
  std::string tensor;
  double error = 0;  // Over the tensor's peak. For 8 bits, in steps.
  double allowed = 0;

  bool IsWithin() const { return error <= allowed; }
};

// The most that changing one input, or one frame of it, moves the outputs.
struct Response {
  std::string input;
  double model = 0;
  double engine = 0;
};

struct Trial {
  const Subject& subject;
  const Samples& samples;
  Reference& reference;
  const std::vector<StageInfo>& stages;
  const Pipeline& pipeline;
  int threads = 1;

  // The engine's outputs, as a user would get them.
  NamedTensors Run(const NamedTensors& inputs) const;
  // For the samples.
  const Answers& answers();

  std::optional<Answers> kept_answers;
  bool may_split = true;            // Left by the batch check, for the manifest.
  std::vector<Response> responses;  // Left by the sensitivity check, for the report.
};

}  // namespace assay
