// The shortcuts that an engine may take at run time. The builder proposes each, and takes only those that are
// proven.
#pragma once

#include "engine/frame_split.h"
#include "verify/reference.h"

namespace assay {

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
