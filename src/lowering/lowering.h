// A lowering decides how a model's graph is rewritten for a lower precision, and reports what it found on the
// way.
//
// It returns its decisions, and not the rewritten graph, because an engine stores the model as it was given,
// and applies them again at each load (passes/half_precision.h, passes/quantization.h).
#pragma once

#include "engine/pipeline_spec.h"
#include "graph/graph.h"
#include "verify/finding.h"

namespace assay {

struct Lowering {
  Precision precision;
  FindingsByCheck findings;               // For the gate to include in the verdict.
  std::optional<Check> failure;           // Set if it could not go on, so that there is nothing to compile.
  std::set<std::string> constant_inputs;  // The inputs that were the same in all calibration samples.
  std::vector<StageInfo>
      device_stages;  // For an OfflineDevice: the real stages, which the gate only simulates.
};

// Returns the outputs of the nodes that --keep-float names. Throws for a name that is no node's.
std::set<std::string> NodesToKeep(const Graph& graph, const std::vector<std::string>& names);

}  // namespace assay
