#include "assay/engine.h"

#include <iostream>

#include "base/cores.h"
#include "base/error.h"
#include "engine/batching.h"
#include "engine/engine_file.h"
#include "engine/pictures.h"
#include "engine/pipeline.h"
#include "tasks/decode.h"

namespace assay {
namespace {

// Frees the file's bytes before anything is compiled.
Graph GraphOf(ModelFiles files, const Manifest& manifest) {
  Graph graph = ParseModel(files).graph;
  files = {};
  ApplyInputShapes(graph, manifest);
  return graph;
}

std::optional<Recipe> RecipeOf(const EngineInfo& info) {
  if (info.recipe.empty()) return std::nullopt;
  return BindRecipe(ParseRecipe(info.recipe, "its recipe"), info.inputs, info.outputs);
}

}  // namespace

struct Engine::State {
  State(EngineFile file, int thread_count)
      : manifest(std::move(file.manifest)),
        recipe(RecipeOf(manifest.info)),
        threads(thread_count),
        pipeline(GraphOf(std::move(file.model), manifest), manifest, threads) {}

  NamedTensors Run(const NamedTensors& bound, std::vector<StepTime>* profile) const {
    return RunInBatches(manifest, manifest.info.batch, bound,
                        [&](const NamedTensors& batch) { return pipeline.Run(batch, profile); });
  }

  Manifest manifest;
  std::optional<Recipe> recipe;
  int threads;
  Pipeline pipeline;
};

Engine::Engine(const std::filesystem::path& path, const LoadOptions& options) {
  const int thread_count = ThreadCount(options.threads);
  EngineFile file = ReadEngineFile(path);
  state_ = WithContext(path.string(),
                       [&] { return std::make_shared<const State>(std::move(file), thread_count); });
  if (std::ranges::all_of(info().verdict.checks,
                          [](const Check& check) { return check.status == CheckStatus::kSkipped; })) {
    const std::string warning =
        Format("'{}' was built with --no-verify: its answers were never checked", path.string());
    options.warn ? options.warn(warning) : void(std::cerr << "warning: " << warning << '\n');
  }
}

const EngineInfo& Engine::info() const { return state_->manifest.info; }

int Engine::threads() const { return state_->threads; }

Result Engine::Run(PictureView picture, const RunOptions& options) const {
  return std::move(Run(std::span(&picture, 1), options).front());
}

std::vector<Result> Engine::Run(std::span<const PictureView> pictures, const RunOptions& options) const {
  if (!state_->recipe) {
    ThrowInvalid(
        "the engine has no recipe, so it takes tensors, not pictures: build it with --recipe, or give it an "
        ".npz");
  }
  ValidateOptions(options);
  std::vector<Result> results;
  const size_t most = info().batch.max;
  for (size_t first = 0; first < pictures.size(); first += most) {
    const auto batch = pictures.subspan(first, std::min(most, pictures.size() - first));
    const PreparedPictures prepared = PreparePictures(state_->manifest, *state_->recipe, batch);
    const NamedTensors outputs = state_->Run(prepared.inputs, nullptr);
    for (int64_t row = 0; row < std::ssize(batch); ++row) {
      NamedTensors own = outputs;
      for (auto& [name, tensor] : own) {
        if (!tensor.shape().empty() && tensor.shape()[0] == std::ssize(batch)) tensor = tensor.Rows(row, 1);
      }
      results.push_back(DecodeResult(*state_->recipe, own, prepared.transforms[row], options));
    }
  }
  return results;
}

NamedTensors Engine::Run(const NamedTensors& inputs) const {
  return state_->Run(BindInputs(state_->manifest, inputs), nullptr);
}

std::vector<StepTime> Engine::Profile(const NamedTensors& inputs) const {
  std::vector<StepTime> steps;
  state_->Run(BindInputs(state_->manifest, inputs), &steps);
  return steps;
}

}  // namespace assay
