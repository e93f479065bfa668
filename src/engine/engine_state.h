// What an Engine is made of, which Policy needs too.
#pragma once

#include "assay/engine.h"
#include "engine/engine_file.h"
#include "engine/frame_split.h"
#include "engine/pipeline.h"
#include "tasks/recipe.h"

namespace assay {

struct Engine::State {
  State(const Manifest& manifest, Graph graph, int thread_count, bool always_replays);
  State(ImportedPlan plan, int thread_count);

  NamedTensors Run(const NamedTensors& given, std::vector<StepTime>* profile) const;

  EngineInfo info;
  std::optional<Recipe> recipe;
  int threads;
  Pipeline pipeline;
  bool may_split = true;              // See Manifest.
  std::unique_ptr<FrameSplit> split;  // Of a policy, if its steps use one.
};

}  // namespace assay
