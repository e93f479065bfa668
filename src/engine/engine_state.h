// What an Engine is made of, for the other front ends of this layer.
#pragma once

#include "assay/engine.h"
#include "engine/engine_file.h"
#include "engine/frame_split.h"
#include "engine/imported_plan.h"
#include "engine/pipeline.h"
#include "tasks/recipe.h"

namespace assay {

struct Engine::State {
  State(Manifest stored, const Graph& graph, int thread_count, bool always_replays);
  State(ImportedPlan plan, int thread_count);

  Manifest manifest;
  std::optional<Recipe> recipe;
  int threads;
  Pipeline pipeline;
  std::unique_ptr<FrameSplit> split;  // Of a policy, if its steps use one.
  bool is_checked = false;            // On this target, by the gate or by replay.
};

}  // namespace assay
