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

void ReadGraph(Subject& subject, const std::filesystem::path& path) {
  Model parsed = WithContext(path.string(), [&] { return ParseModel(subject.files); });
  subject.graph = std::move(parsed.graph);
  subject.metadata = std::move(parsed.metadata);
  if (const auto entry = subject.metadata.extract(kRecordKey)) {
    subject.record = WithContext(Format("{}: the record of its export", path.string()), [&] {
      const NamedTensors arrays = ParseNpz(FromBase64(entry.mapped()), kRecordKey);
      return WithAdvice("export the model again", [&] { return ParseExportRecord(arrays); });
    });
  }
}

std::optional<Check> BindOwnRecipe(Subject& subject) {
  if (!subject.recipe) return std::nullopt;
  EngineInfo& info = subject.manifest.info;
  if (subject.recipe->task == Task::kPolicy && info.batch.min != 1) {
    ThrowInvalid("a policy runs one sample at a time, but the batch is at least {}: build it with --batch 1",
                 info.batch.min);
  }
  try {
    subject.recipe = BindRecipe(*subject.recipe, info.inputs, info.outputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kFailedCheck) throw;
    return Check{"recipe", CheckStatus::kFail, error.what()};
  }
  info.task = subject.recipe->task;
  info.labels = subject.recipe->labels;
  info.recipe = FormatRecipe(*subject.recipe);
  return std::nullopt;
}

Prepared Finish(Subject subject, const std::filesystem::path& path) {
  return WithContext(path.string(), [&] {
    std::optional<Check> failure = FixSubject(subject);
    if (!failure) failure = BindOwnRecipe(subject);
    return Prepared{std::move(subject), failure};
  });
}

}  // namespace

Prepared PrepareModel(const std::filesystem::path& model, const BuildOptions& options,
                      const std::string& shown) {
  Subject subject = {.files = ReadModelFiles(model)};
  ReadGraph(subject, shown);
  subject.recipe = RecipeFor([&] { return RecipeFromMetadata(subject.metadata); }, options);

  Manifest& manifest = subject.manifest;
  manifest.info = {.format = kEngineFormat,
                   .version = std::string(Version()),
                   .model = model.filename(),
                   .model_hash = HashOfModel(subject.files),
                   .outputs = subject.graph.Describe(subject.graph.outputs)};
  manifest.workspace = options.workspace;
  for (const auto& [name, bytes] : subject.files.external) manifest.external_data.push_back(name);
  try {
    SettleInputs(subject.graph, subject.recipe_or_null(), options, manifest);
  } catch (const Error& error) {
    const std::string more = options.backend == kHailoBackend ? ObjectionsToOpenModel(subject.graph) : "";
    throw Error(error.kind(), Format("{}: {}{}", shown, std::string_view(error.what()), more));
  }
  return Finish(std::move(subject), shown);
}

Prepared PrepareEngine(const std::filesystem::path& engine, const BuildOptions& options) {
  EngineFile file = ReadEngineFile(engine);
  Subject subject = {.files = std::move(file.model), .manifest = std::move(file.manifest)};
  const EngineInfo& info = subject.manifest.info;
  if (options.size || options.batch || !options.shapes.empty() || !options.dynamic ||
      (options.backend != "auto" && options.backend != info.backend)) {
    ThrowInvalid(
        "'{}' is an engine, whose shapes and back end are settled: to try others, verify the ONNX model",
        engine.string());
  }
  ReadGraph(subject, engine);
  subject.recipe = RecipeFor(
      [&] {
        return info.recipe.empty() ? std::nullopt : std::optional(ParseRecipe(info.recipe, "its recipe"));
      },
      options);
  return Finish(std::move(subject), engine);
}

}  // namespace assay
