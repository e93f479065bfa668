// A model whose shapes are settled and whose recipe is bound: what lowerings, back ends and the gate start
// from.
#pragma once

#include <optional>

#include "engine/signature.h"
#include "graph/onnx.h"
#include "tasks/recipe.h"
#include "verify/export_record.h"

namespace assay {

struct BoundModel {
  std::string name;  // Of its file.
  ModelFiles files;
  std::string hash;  // Of `files`.
  std::map<std::string, std::string> metadata;
  std::optional<ExportRecord> record;
  std::optional<Recipe> recipe;
  Signature signature;
  Graph graph;           // As the file has it, with the signature's input shapes.
  Graph fixed;           // With every shape inferred, for a batch of `sample_batch`.
  int sample_batch = 1;  // The smallest batch that the model itself takes.
  bool takes_recorded_samples =
      true;  // False if a folder's samples.npz is for another of the engine's sizes.

  // Returns the outputs that the task reads, or all of them if it takes them raw. `of` is `graph`, or a
  // rewrite of it.
  std::vector<ValueId> OutputsInUse(const Graph& of) const {
    std::vector<ValueId> used;
    for (size_t i = 0; recipe && !TraitsOf(recipe->task).has_tensors && i < of.outputs.size(); ++i) {
      const std::string& name = signature.outputs[i].name;
      if (recipe->outputs.contains(name) || IsStateOutput(*recipe, name)) used.push_back(of.outputs[i]);
    }
    return used.empty() ? of.outputs : used;
  }

  const Recipe* recipe_or_null() const { return recipe ? &*recipe : nullptr; }
};

}  // namespace assay
