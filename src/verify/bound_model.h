// A model with all that the user said about it, ready to be compiled or checked.
#pragma once

#include <optional>

#include "engine/manifest.h"
#include "graph/onnx.h"
#include "tasks/recipe.h"
#include "verify/export_record.h"
#include "verify/finding.h"

namespace assay {

// How a model is shared between an NPU and its host, while the NPU is still simulated.
struct NpuPlan {
  std::vector<StageInfo> stages;
  Graph graph;          // The NPU's part of the fixed graph.
  Findings objections;  // The compiler's.
  Findings raw_inputs;  // Those that need normalising.
};

struct BoundModel {
  ModelFiles files;
  Manifest manifest;  // A model's has no stages or verdict yet.
  Graph graph;        // As the model has it, with the manifest's input shapes.
  Graph fixed;        // With every shape, for the smallest batch that the model itself takes.
  int sample_batch = 1;       // That batch: 1, unless the model fixes a larger one.
  std::optional<Recipe> recipe;
  std::map<std::string, std::string> metadata;
  std::optional<ExportRecord> record;
  // What lowering to INT8 found, on more samples than the gate has.
  Findings calibration;
  std::optional<Finding> budget;
  std::set<std::string> constant_inputs;
  std::optional<NpuPlan> npu;

  // Those that the recipe decodes or takes the action from; otherwise all. Of `graph`, or of a rewrite of it.
  std::vector<ValueId> OutputsInUse(const Graph& of) const {
    std::vector<ValueId> used;
    for (size_t i = 0; recipe && recipe->task != Task::kTensor && i < of.outputs.size(); ++i) {
      const std::string& name = manifest.info.outputs[i].name;
      if (recipe->outputs.contains(name) || recipe->policy.action == name) used.push_back(of.outputs[i]);
    }
    return used.empty() ? of.outputs : used;
  }

  const Recipe* recipe_or_null() const { return recipe ? &*recipe : nullptr; }
};

}  // namespace assay
