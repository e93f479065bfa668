// Lowering a model to 8 bits, as far as its accuracy budget allows.
#pragma once

#include "assay/build.h"
#include "verify/gate.h"

namespace assay {

enum class Int8Scope : uint8_t {
  kWithinBudget,  // The layers that gain speed, or all if symmetric, less those that hurt most.
  kAllLayers,
  kThroughout,  // Every tensor between layers too, as on an NPU.
};

// Whether the options ask for signed tensors with zero points of 0: by name, or by a back end that needs
// them.
bool QuantizesSymmetrically(const BuildOptions& options);

// Records the decisions in the manifest, and what it found for the `calibration` and `precision` checks.
// Returns a failed check if the samples are no use.
std::optional<Check> LowerToInt8(BoundModel& model, const BuildOptions& options, Int8Scope scope, int threads,
                                 const Progress& progress);

// The outputs of the nodes that --keep-float names. Throws for a name that is no node's.
std::set<std::string> NodesToKeep(const Graph& graph, const std::vector<std::string>& names);

}  // namespace assay
