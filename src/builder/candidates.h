// The back ends that could run a model, compiled, with the fastest first.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/pipeline.h"
#include "verify/gate.h"

namespace assay {

struct Candidate {
  std::string backend;
  std::vector<StageInfo> stages;
  std::unique_ptr<Pipeline> pipeline;
  double milliseconds = 0;  // For a batch of the profile's `opt`. Measured only where there is a choice.
};

struct Candidates {
  std::vector<Candidate> compiled;
  std::vector<std::string> declined;  // "cpu cannot run ...", for each that is left out.
};

// For "auto", every back end that is present, and the mixed one if `cpu` declines. One asked for by name is
// never swapped for another, so this throws if it cannot run the model. An engine has only its own stages.
Candidates CompileCandidates(const BoundModel& model, const std::string& backend,
                             const PipelineOptions& options, const Progress& progress);

// Why that one, as a sentence. `failures` are what the gate said of those before it.
std::string ExplainChoice(const Candidates& candidates, size_t chosen,
                          const std::vector<std::string>& failures);

}  // namespace assay
