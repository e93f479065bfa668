#include "assay/engine.h"

#include <iostream>
#include <utility>

#include "backends/cpu/shared_memory.h"
#include "base/cores.h"
#include "base/difference.h"
#include "base/error.h"
#include "base/text.h"
#include "base/user_cache.h"
#include "engine/batching.h"
#include "engine/engine_state.h"
#include "engine/lowered_model.h"
#include "engine/pictures.h"
#include "engine/pipeline_spec.h"
#include "engine/replay.h"
#include "engine/sizes.h"
#include "recipe/recipe.h"
#include "tasks/decode.h"
#include "tasks/tiles.h"

namespace assay {
namespace {

std::optional<Recipe> RecipeOf(const Manifest& manifest) {
  if (manifest.recipe.empty()) return std::nullopt;
  const Signature& signature = manifest.pipeline.signature;
  return BindRecipe(ParseRecipe(manifest.recipe, "its recipe"), signature.inputs, signature.outputs);
}

Graph WithInputShapes(Graph graph, const Manifest& manifest) {
  ApplyInputShapes(graph, manifest.pipeline.signature);
  return graph;
}

std::vector<std::unique_ptr<CompiledSize>> CompileEachSize(const Manifest& manifest, Graph graph,
                                                           int threads) {
  const std::vector<const Manifest*> manifests = EachSizeOf(manifest);
  std::vector<std::unique_ptr<CompiledSize>> compiled(manifests.size());
  std::vector<Size> sizes;
  for (const Manifest* one : manifests) sizes.push_back(one->size.value_or(Size()));
  const PipelineOptions options = sizes.size() > 1 ? SharedBetweenSizes(threads) : PipelineOptions{threads};
  if (options.cpu_memory) options.cpu_memory->DeferPacking();
  const std::vector<size_t> order = LargestFirst(sizes);
  for (const size_t i : order) {
    // The last takes the graph, so that its weights can be freed as they are packed.
    compiled[i] = std::make_unique<CompiledSize>(
        *manifests[i], i == order.back() ? std::exchange(graph, {}) : graph, options);
  }
  if (options.cpu_memory) options.cpu_memory->Pack(threads);
  return compiled;
}

void RequireSameAnswers(const Manifest& manifest, const CompiledSize& compiled) {
  const Recipe* recipe = compiled.recipe ? &*compiled.recipe : nullptr;
  const std::optional<std::string> problem = ReplayAll(manifest, recipe, compiled.pipeline);
  if (!problem) return;
  ThrowFailedCheck(
      "it was verified on {} with Assay {}, but here, on {}, it gives other answers{}: {}. `assay verify` "
      "says more",
      manifest.verdict.target, manifest.verdict.version, TargetOf(manifest.pipeline.stages),
      manifest.size ? " at " + SizeText(*manifest.size) : "", *problem);
}

// The pictures are no more than a batch.
std::vector<Result> RunBatch(const CompiledSize& compiled, std::span<const PictureView> batch,
                             const RunOptions& options) {
  auto results = RunPicturesOnDevice(*compiled.recipe, compiled.pipeline, batch, options);
  return results ? std::move(*results)
                 : RunPicturesOnHost(*compiled.recipe, compiled.pipeline, batch, options);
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
  for (Manifest& other : manifest.other_sizes) other = AsSource(std::move(other));
  return manifest;
}

bool CannotBeReplayed(const Manifest* manifest) {
  return manifest->recording.examples.empty() && !VerdictCoversThisTarget(*manifest);
}

bool WasVerified(const Verdict& verdict) {
  return std::ranges::any_of(verdict.checks,
                             [](const Check& check) { return check.status != CheckStatus::kSkipped; });
}

}  // namespace

CompiledSize::CompiledSize(const Manifest& manifest, Graph graph, const PipelineOptions& options)
    : recipe(RecipeOf(manifest)),
      pipeline(WithInputShapes(std::move(graph), manifest), manifest.pipeline, options),
      may_split(manifest.may_split) {}

CompiledSize::CompiledSize(ImportedPlan plan)
    : recipe(RecipeOf(plan.manifest)), pipeline(std::move(plan.program), plan.manifest.pipeline) {}

NamedTensors CompiledSize::Run(const NamedTensors& given, std::vector<StepTime>* profile) const {
  const Signature& signature = pipeline.signature();
  const NamedTensors inputs = BindInputs(signature, given);
  const int64_t count = CountSamples(signature, inputs);
  const BatchProfile& batch = signature.batch;
  if (!may_split && !signature.input_batch_axes.empty() && (count < batch.min || count > batch.max)) {
    const std::string& input = signature.input_batch_axes.begin()->first;
    ThrowInvalid(
        "the rows of '{}' affect each other, or the build could not show that they do not, so {} of them "
        "cannot be run {} at a time. If its first axis is no batch, build the engine with --shape {}={}x...",
        input, count, count < batch.min ? batch.min : batch.max, input, count);
  }
  return pipeline.RunInBatches(inputs, profile);
}

Engine::State::State(const Manifest& manifest, Graph graph, int thread_count, bool always_replays)
    : info(InfoOf(manifest)),
      threads(thread_count),
      sizes(CompileEachSize(manifest, manifest.splits_frames ? graph : std::exchange(graph, {}), threads)) {
  for (size_t i = 0; const Manifest* one : EachSizeOf(manifest)) {
    const CompiledSize& compiled = *sizes[i++];
    if (always_replays || !VerdictCoversThisTarget(*one)) RequireSameAnswers(*one, compiled);
    for (const auto& [key, cache] : compiled.pipeline.Caches()) {
      if (!one->pipeline.caches.contains(key) && ReadUserCache(key) != cache) WriteUserCache(key, cache);
    }
  }
  const std::optional<Recipe>& recipe = first().recipe;
  if (!manifest.splits_frames || !recipe) return;
  split =
      FrameSplit::Find(WithInputShapes(std::move(graph), manifest), manifest.pipeline, *recipe, {threads});
  if (split && !VerdictCoversThisTarget(manifest) && !ReplaysSplit(manifest, *recipe, *split)) split.reset();
}

Engine::State::State(ImportedPlan plan, int thread_count)
    : info(InfoOf(plan.manifest)), threads(thread_count) {
  sizes.push_back(std::make_unique<CompiledSize>(std::move(plan)));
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

  EngineFile file = ReadEngineFile(path, options.as_source ? Reading::kWhole : Reading::kEnoughToRun);
  if (!options.recipe.empty()) {
    ThrowInvalid(
        "--recipe is for a TensorRT plan, and '{}' is an Assay engine: to change its recipe, build it again",
        path.string());
  }
  if (options.as_source) file.manifest = AsSource(std::move(file.manifest));
  state_ = WithContext(path.string(), [&] {
    const bool is_lowered = !options.as_source && !file.lowered_model.empty();
    if (is_lowered) file.manifest.pipeline.precision.quantization = {};
    Graph graph = is_lowered ? ParseLoweredModel(std::move(file.lowered_model))
                             : ParseAndFreeModel(std::move(file.model)).graph;
    return std::make_shared<const State>(file.manifest, std::move(graph), thread_count,
                                         options.always_replays);
  });
  if (options.as_source) return;
  const Verdict& verdict = info().verdict;
  if (!WasVerified(verdict)) {
    warn("is unverified: it was built with --no-verify, so its answers were never checked");
  } else if (std::ranges::any_of(EachSizeOf(file.manifest), CannotBeReplayed)) {
    warn(Format("is unverified here: it was checked on {}, and has no examples to replay", verdict.target));
  }
  if (!verdict.allowed.empty())
    warn(Format("was built with checks waived: --allow {}", Join(verdict.allowed, ",")));
}

const EngineInfo& Engine::info() const { return state_->info; }

int Engine::threads() const { return state_->threads; }

bool Engine::RunsSideBySide() const {
  return std::ranges::all_of(state_->sizes, [](const auto& size) { return size->pipeline.RunsSideBySide(); });
}

Result Engine::Run(PictureView picture, const RunOptions& options) const {
  return std::move(Run(std::span(&picture, 1), options).front());
}

std::vector<Result> Engine::Run(std::span<const PictureView> pictures, const RunOptions& options) const {
  const std::optional<Recipe>& recipe = state_->first().recipe;
  if (!recipe) {
    ThrowInvalid(
        "the engine has no recipe, so it takes tensors, not pictures: build it with --recipe, or give it an "
        ".npz");
  }
  if (HasState(&*recipe))
    ThrowInvalid("the engine is a policy, which remembers its past: run it with assay::Policy");
  ValidateOptions(options);
  if (options.tiling) {
    return RunInTiles(
        *recipe, pictures, options, info().batch.max,
        [this](std::span<const PictureView> tiles, const RunOptions& own) { return Run(tiles, own); });
  }
  std::vector<std::vector<size_t>> by_size(state_->sizes.size());
  for (size_t i = 0; i < pictures.size(); ++i) {
    const Size picture = {.height = pictures[i].height, .width = pictures[i].width};
    by_size[ChooseSize(info().sizes, picture, SolePicture(*recipe).fit)].push_back(i);
  }
  std::vector<Result> results(pictures.size());
  const size_t most = info().batch.max;
  for (size_t size = 0; size < by_size.size(); ++size) {
    const std::span<const size_t> places = by_size[size];
    for (size_t first = 0; first < places.size(); first += most) {
      std::vector<PictureView> batch;
      for (const size_t place : places.subspan(first, std::min(most, places.size() - first)))
        batch.push_back(pictures[place]);
      for (size_t i = first; Result& result : RunBatch(*state_->sizes[size], batch, options))
        results[places[i++]] = std::move(result);
    }
  }
  return results;
}

NamedTensors Engine::Run(const NamedTensors& inputs) const {
  return state_->sizes[FindSize(info().sizes, inputs)]->Run(inputs, nullptr);
}

std::vector<StepTime> Engine::Profile(const NamedTensors& inputs) const {
  std::vector<StepTime> steps;
  state_->sizes[FindSize(info().sizes, inputs)]->Run(inputs, &steps);
  return steps;
}

}  // namespace assay
