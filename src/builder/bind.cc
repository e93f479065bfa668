#include "builder/bind.h"

#include "assay/inspect.h"
#include "base/error.h"
#include "base/npz.h"
#include "builder/graph_shapes.h"
#include "builder/input_shapes.h"
#include "engine/engine_file.h"
#include "lowering/hailo/objections.h"

namespace assay {
namespace {

// `own` is the one that the model or the engine brings.
std::optional<Recipe> RecipeFor(const std::function<std::optional<Recipe>()>& own,
                                const BuildOptions& options) {
  std::optional<Recipe> recipe = ChooseRecipe(options.recipe, own);
  if (!options.labels.empty()) {
    if (!recipe)
      ThrowInvalid("--labels needs a recipe, to say which output holds the classes: give --recipe");
    recipe->labels = ReadLabels(options.labels);
  }
  return recipe;
}

void ReadGraph(BoundModel& model, const std::filesystem::path& path) {
  Model parsed = WithContext(path.string(), [&] { return ParseModel(model.files); });
  model.graph = std::move(parsed.graph);
  model.metadata = std::move(parsed.metadata);
  if (const auto entry = model.metadata.extract(kRecordKey)) {
    model.record = WithContext(Format("{}: the record of its export", path.string()), [&] {
      const NamedTensors arrays = ParseNpz(FromBase64(entry.mapped()), kRecordKey);
      return WithAdvice("export the model again", [&] { return ParseExportRecord(arrays); });
    });
  }
}

std::optional<Check> BindOwnRecipe(BoundModel& model) {
  if (!model.recipe) return std::nullopt;
  EngineInfo& info = model.manifest.info;
  if (model.recipe->task == Task::kPolicy && info.batch.min != 1) {
    ThrowInvalid("a policy runs one sample at a time, but the batch is at least {}: build it with --batch 1",
                 info.batch.min);
  }
  try {
    model.recipe = BindRecipe(*model.recipe, info.inputs, info.outputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kFailedCheck) throw;
    return Check{"recipe", CheckStatus::kFail, error.what()};
  }
  info.task = model.recipe->task;
  info.labels = model.recipe->labels;
  info.recipe = FormatRecipe(*model.recipe);
  return std::nullopt;
}

Prepared Finish(BoundModel model, const std::filesystem::path& path) {
  return WithContext(path.string(), [&] {
    std::optional<Check> failure = InferShapes(model);
    if (!failure) failure = BindOwnRecipe(model);
    return Prepared{std::move(model), failure};
  });
}

}  // namespace

Prepared PrepareModel(const std::filesystem::path& path, const BuildOptions& options,
                      const std::string& shown) {
  BoundModel model = {.files = ReadModelFiles(path)};
  ReadGraph(model, shown);
  model.recipe = RecipeFor([&] { return RecipeFromMetadata(model.metadata); }, options);

  Manifest& manifest = model.manifest;
  manifest.info = {.format = kEngineFormat,
                   .version = std::string(Version()),
                   .model = path.filename(),
                   .model_hash = HashOfModel(model.files),
                   .outputs = model.graph.Describe(model.graph.outputs)};
  manifest.workspace = options.workspace;
  for (const auto& [name, bytes] : model.files.external) manifest.external_data.push_back(name);
  try {
    SettleInputs(model.graph, model.recipe_or_null(), options, manifest);
  } catch (const Error& error) {
    const std::string more = options.backend == kHailoBackend ? ObjectionsToOpenModel(model.graph) : "";
    throw Error(error.kind(), Format("{}: {}{}", shown, std::string_view(error.what()), more));
  }
  return Finish(std::move(model), shown);
}

Prepared PrepareEngine(const std::filesystem::path& engine, const BuildOptions& options) {
  EngineFile file = ReadEngineFile(engine);
  BoundModel model = {.files = std::move(file.model), .manifest = std::move(file.manifest)};
  const EngineInfo& info = model.manifest.info;
  if (options.size || options.batch || !options.shapes.empty() || !options.dynamic ||
      (options.backend != "auto" && options.backend != info.backend)) {
    ThrowInvalid(
        "'{}' is an engine, whose shapes and back end are settled: to try others, verify the ONNX model",
        engine.string());
  }
  ReadGraph(model, engine);
  model.recipe = RecipeFor(
      [&] {
        return info.recipe.empty() ? std::nullopt : std::optional(ParseRecipe(info.recipe, "its recipe"));
      },
      options);
  return Finish(std::move(model), engine);
}

}  // namespace assay
