// What an Engine is made of, which Policy needs too.
#pragma once

#include "assay/engine.h"
#include "engine/engine_file.h"
#include "engine/frame_split.h"
#include "engine/pipeline.h"
#include "tasks/recipe.h"

namespace assay {

// The model, compiled for one input size.
struct CompiledSize {
  CompiledSize(const Manifest& manifest, Graph graph, const PipelineOptions& options);
  explicit CompiledSize(ImportedPlan plan);

  NamedTensors Run(const NamedTensors& given, std::vector<StepTime>* profile) const;

  std::optional<Recipe> recipe;
  Pipeline pipeline;
  bool may_split = true;  // See Manifest.
};

struct Engine::State {
  State(const Manifest& manifest, Graph graph, int thread_count, bool always_replays);
  State(ImportedPlan plan, int thread_count);

  const CompiledSize& first() const { return *sizes.front(); }

  EngineInfo info;
  int threads;
  std::vector<std::unique_ptr<CompiledSize>> sizes;  // One, or one for each of `info.sizes`.
  std::unique_ptr<FrameSplit> split;                 // Of a policy, if its steps use one.
};

}  // namespace assay
