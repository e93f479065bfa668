// A lowering decides how a model's graph is rewritten for a lower precision, and reports what it found on the
// way.
//
// It returns its decisions, and not the rewritten graph, because an engine stores the model as it was given,
// and applies them again at each load (passes/half_precision.h, passes/quantization.h).
#pragma once

#include <filesystem>

#include "engine/pipeline_spec.h"
#include "graph/graph.h"
#include "verify/bound_model.h"
#include "verify/finding.h"
#include "verify/samples.h"

namespace assay {

struct Lowering {
  Precision precision;
  FindingsByCheck findings;               // For the gate to include in the verdict.
  std::optional<Check> failure;           // Set if it could not go on, so that there is nothing to compile.
  std::set<std::string> constant_inputs;  // The inputs that were the same in all calibration samples.
  // For an OfflineDevice: the real stages, which the gate only simulates.
  std::vector<StageInfo> device_stages;
};

// Returns the outputs of the nodes that --keep-float names. Throws for a name that is no node's.
std::set<std::string> NodesToKeep(const Graph& graph, const std::vector<std::string>& names);

bool HasFp16Layers(const Graph& fixed);

// Returns the names of the convolutions that only decode a result, as YOLO's does for its boxes.
std::vector<std::string> DecodingLayers(const Graph& fixed);

// Throws for a model that is already quantised. `keep_float` names nodes that must stay in FP32.
Lowering LowerToFp16(const BoundModel& model, const Samples& samples,
                     const std::vector<std::string>& keep_float, int threads);
Lowering LowerToBf16(const BoundModel& model, const std::vector<std::string>& keep_float);

enum class Int8Scope : uint8_t {
  kWithinBudget,  // The layers that gain speed (all, if symmetric), except those that cost most accuracy.
  kAllLayers,
  kThroughout,  // Every tensor between layers too, as on an NPU.
};

struct Int8Options {
  std::filesystem::path samples;
  std::optional<double> max_drop;
  std::vector<std::string> keep_float;
  Int8Scope scope = Int8Scope::kWithinBudget;
  bool is_symmetric = false;    // Signed tensors with zero points of 0, as TensorRT needs.
  const Graph* part = nullptr;  // The part of the fixed graph to lower. Null: all of it.
  // What to tell the user if the drop is above the budget.
  std::string advice = "A plain INT8 build keeps the most harmful layers in float.";
  int threads = 1;
  std::function<void(int64_t done, int64_t total)> advance;  // As in BuildOptions.
};

// Its findings are for the `calibration` and `precision` checks. It fails if the samples are no use.
Lowering LowerToInt8(const BoundModel& model, const Int8Options& options, const Progress& progress);

}  // namespace assay
