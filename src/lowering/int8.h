// Lowering a model to 8 bits, as far as its accuracy budget allows.
#pragma once

#include <filesystem>

#include "lowering/lowering.h"
#include "verify/bound_model.h"

namespace assay {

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
};

// Its findings are for the `calibration` and `precision` checks. It fails if the samples are no use.
Lowering LowerToInt8(const BoundModel& model, const Int8Options& options, const Progress& progress);

}  // namespace assay
