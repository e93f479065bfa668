// What the builder offers the gate: the model compiled for each back end, and the shortcuts that it could
// take.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/frame_split.h"
#include "engine/pipeline.h"
#include "verify/bound_model.h"
#include "verify/finding.h"
#include "verify/reference.h"

namespace assay {

struct Candidate {
  std::string backend;
  std::unique_ptr<Pipeline> pipeline;
  double milliseconds = 0;  // For a batch of the profile's `opt`. Measured only where there is a choice.
};

struct Candidates {
  std::vector<Candidate> compiled;
  std::vector<std::string> declined;  // "cpu cannot run ...", for each that is left out.
};

// For "auto", every back end that is present, and the mixed one if `cpu` declines. One asked for by name is
// never swapped for another, so this throws if it cannot run the model. If `spec` has stages already, as an
// engine file's has, only those are compiled.
Candidates CompileCandidates(const BoundModel& model, const PipelineSpec& spec, const std::string& backend,
                             const PipelineOptions& options, const Progress& progress);

// Returns why that candidate was chosen, as a sentence. `failures` are what the gate said of the faster ones.
std::string ExplainChoice(const Candidates& candidates, size_t chosen,
                          const std::vector<std::string>& failures);

struct BatchSplitProposal {
  bool may_split = true;  // See Manifest.
  Findings findings;      // For the `batch` check.
};

// Decided on the reference alone, and so the same with --no-verify.
BatchSplitProposal ProposeBatchSplit(const BoundModel& model, const Samples& samples, Reference& reference,
                                     const std::vector<std::string>& waivers);

struct FrameSplitProposal {
  std::unique_ptr<FrameSplit> split;
  Findings findings;  // For the `frames` check: why there is no split, if there is none.
};

FrameSplitProposal ProposeFrameSplit(const BoundModel& model, const PipelineSpec& spec,
                                     const PipelineOptions& options);

}  // namespace assay
