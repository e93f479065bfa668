// A model with all that the user said about it, ready to be compiled or checked.
#pragma once

#include <optional>

#include "engine/manifest.h"
#include "graph/onnx.h"
#include "tasks/recipe.h"

namespace assay {

struct Subject {
  ModelFiles files;
  Manifest manifest;  // A model's has no stages or verdict yet.
  Graph graph;        // As the model has it, with the manifest's input shapes.
  Graph fixed;        // With every shape, for the smallest batch that the model itself takes.
  int solo = 1;       // That batch: 1, unless the model fixes a larger one.
  std::optional<Recipe> recipe;
  std::map<std::string, std::string> metadata;

  const Recipe* recipe_or_null() const { return recipe ? &*recipe : nullptr; }
};

}  // namespace assay
