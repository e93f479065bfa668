#include "assay/engine.h"

#include <iostream>
#include <utility>

#include "base/cores.h"
#include "base/difference.h"
#include "base/error.h"
#include "base/text.h"
#include "base/user_cache.h"
#include "engine/batching.h"
#include "engine/engine_state.h"
#include "engine/pictures.h"
#include "engine/pipeline_spec.h"
#include "engine/replay.h"
#include "recipe/recipe.h"
#include "tasks/decode.h"
#include "tasks/tiles.h"

namespace assay {
namespace {

Graph GraphOf(ModelFiles files, const Manifest& manifest) {
  Graph graph = ParseAndFreeModel(std::move(files)).graph;
  ApplyInputShapes(graph, manifest.pipeline.signature);
  return graph;
}

std::optional<Recipe> RecipeOf(const EngineInfo& info) {
  if (info.recipe.empty()) return std::nullopt;
  return BindRecipe(ParseRecipe(info.recipe, "its recipe"), info.inputs, info.outputs);
}

// If it does not, the policy still works, by running the whole model.
bool ReplaysSplit(const Manifest& manifest, const Recipe& recipe, const FrameSplit& split) {
  const std::string& action = recipe.outputs.begin()->first;
  return std::ranges::all_of(manifest.recording.examples, [&](const Example& example) {
    return CountSamples(manifest.pipeline.signature, example.inputs) == 1 &&
           example.limits.contains(action) &&
           LargestDifference(example.outputs.at(action), split.Run(recipe, example.inputs).at(action)) <=
               example.limits.at(action);
  });
}

// Returns the manifest for the engine's model as it was given, on ONNX Runtime.
Manifest AsSource(Manifest manifest) {
  const Signature& signature = manifest.pipeline.signature;
  manifest.backend = "onnxruntime";
  manifest.pipeline = {.signature = signature,
                       .stages = StagesOn(manifest.backend, {}, signature),
                       .model_hash = manifest.pipeline.model_hash};
  manifest.recording = {};
  manifest.splits_frames = false;
  return manifest;
}

bool WasVerified(const Verdict& verdict) {
  return std::ranges::any_of(verdict.checks,
                             [](const Check& check) { return check.status != CheckStatus::kSkipped; });
}

}  // namespace

Engine::State::State(const Manifest& manifest, Graph graph, int thread_count, bool always_replays)
    : info(InfoOf(manifest)),
      recipe(RecipeOf(info)),
      threads(thread_count),
      pipeline(manifest.splits_frames ? graph : std::exchange(graph, {}), manifest.pipeline, {threads}),
      may_split(manifest.may_split) {
  const bool is_covered = VerdictCoversThisTarget(manifest);
  if (always_replays || !is_covered) {
    if (const auto problem = ReplayAll(manifest, recipe ? &*recipe : nullptr, pipeline)) {
      ThrowFailedCheck(
          "it was verified on {} with Assay {}, but here, on {}, it gives other answers: {}. `assay verify` "
          "says more",
          info.verdict.target, info.verdict.version, TargetOf(info.stages), *problem);
    }
  }
  if (manifest.splits_frames && recipe)
    split = FrameSplit::Find(graph, manifest.pipeline, *recipe, {threads});
  if (split && !is_covered && !ReplaysSplit(manifest, *recipe, *split)) split.reset();
  for (const auto& [key, cache] : pipeline.Caches()) {
    if (!manifest.pipeline.caches.contains(key) && ReadUserCache(key) != cache) WriteUserCache(key, cache);
  }
}

Engine::State::State(ImportedPlan plan, int thread_count)
    : info(InfoOf(plan.manifest)),
      recipe(RecipeOf(info)),
      threads(thread_count),
      pipeline(std::move(plan.program), plan.manifest.pipeline) {}

NamedTensors Engine::State::Run(const NamedTensors& given, std::vector<StepTime>* profile) const {
  const Signature& signature = pipeline.signature();
  const NamedTensors inputs = BindInputs(signature, given);
  const int64_t count = CountSamples(signature, inputs);
  if (!may_split && !signature.input_batch_axes.empty() &&
      (count < info.batch.min || count > info.batch.max)) {
    const std::string& input = signature.input_batch_axes.begin()->first;
    ThrowInvalid(
        "the rows of '{}' affect each other, or the build could not show that they do not, so {} of them "
        "cannot be run {} at a time. If its first axis is no batch, build the engine with --shape {}={}x...",
        input, count, count < info.batch.min ? info.batch.min : info.batch.max, input, count);
  }
  return pipeline.RunInBatches(inputs, profile);
}

Engine::Engine(const std::filesystem::path& path, const LoadOptions& options) {
  const int thread_count = ThreadCount(options.threads);
  const auto warn = [&](const std::string& what) {
    const std::string warning = Format("'{}' {}", path.string(), what);
    options.warn ? options.warn(warning) : void(std::cerr << "warning: " << warning << '\n');
  };
  if (IsPlanFile(path)) {
    if (options.as_source)
      ThrowInvalid("'{}' is a TensorRT plan, which holds no model to compare it with: leave out --compare",
                   path.string());
    state_ = std::make_shared<const State>(ImportPlan(path, options.recipe), thread_count);
    warn("is unverified: it is a TensorRT plan, with no model to check its answers against");
    return;
  }

  EngineFile file = ReadEngineFile(path);
  if (!options.recipe.empty()) {
    ThrowInvalid(
        "--recipe is for a TensorRT plan, and '{}' is an Assay engine: to change its recipe, build it again",
        path.string());
  }
  if (options.as_source) file.manifest = AsSource(std::move(file.manifest));
  state_ = WithContext(path.string(), [&] {
    return std::make_shared<const State>(file.manifest, GraphOf(std::move(file.model), file.manifest),
                                         thread_count, options.always_replays);
  });
  if (options.as_source) return;
  const Verdict& verdict = info().verdict;
  if (!WasVerified(verdict)) {
    warn("is unverified: it was built with --no-verify, so its answers were never checked");
  } else if (file.manifest.recording.examples.empty() && !VerdictCoversThisTarget(file.manifest)) {
    warn(Format("is unverified here: it was checked on {}, and has no examples to replay", verdict.target));
  }
  if (!verdict.allowed.empty())
    warn(Format("was built with checks waived: --allow {}", Join(verdict.allowed, ",")));
}

const EngineInfo& Engine::info() const { return state_->info; }

int Engine::threads() const { return state_->threads; }

bool Engine::RunsSideBySide() const { return state_->pipeline.RunsSideBySide(); }

Result Engine::Run(PictureView picture, const RunOptions& options) const {
  return std::move(Run(std::span(&picture, 1), options).front());
}

std::vector<Result> Engine::Run(std::span<const PictureView> pictures, const RunOptions& options) const {
  if (!state_->recipe) {
    ThrowInvalid(
        "the engine has no recipe, so it takes tensors, not pictures: build it with --recipe, or give it an "
        ".npz");
  }
  if (HasState(&*state_->recipe))
    ThrowInvalid("the engine is a policy, which remembers its past: run it with assay::Policy");
  ValidateOptions(options);
  if (options.tiling) {
    return RunInTiles(
        *state_->recipe, pictures, options, info().batch.max,
        [this](std::span<const PictureView> tiles, const RunOptions& own) { return Run(tiles, own); });
  }
  std::vector<Result> results;
  const size_t most = info().batch.max;
  for (size_t first = 0; first < pictures.size(); first += most) {
    const auto batch = pictures.subspan(first, std::min(most, pictures.size() - first));
    auto own = RunPicturesOnDevice(*state_->recipe, state_->pipeline, batch, options);
    if (!own) own = RunPicturesOnHost(*state_->recipe, state_->pipeline, batch, options);
    std::ranges::move(*own, std::back_inserter(results));
  }
  return results;
}

NamedTensors Engine::Run(const NamedTensors& inputs) const { return state_->Run(inputs, nullptr); }

std::vector<StepTime> Engine::Profile(const NamedTensors& inputs) const {
  std::vector<StepTime> steps;
  state_->Run(inputs, &steps);
  return steps;
}

}  // namespace assay
