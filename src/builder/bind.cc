#include "builder/stages.h"

#include "base/error.h"
#include "base/npz.h"
#include "builder/shapes.h"
#include "lowering/offline_device.h"
#include "recipe/recipe.h"

namespace assay {
namespace {

// `own` returns the recipe that the model or the engine brings.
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

// Advice to set a key leads nowhere for someone who gave a preset, and so has no file to set it in.
std::string HowToChangeAPreset(const std::string& given) {
  if (!MeansPreset(given)) return "";
  return Format(" (the preset '{}' cannot be changed: docs/recipes.md has it as a file to start from)",
                given);
}

std::optional<Check> BindOwnRecipe(BoundModel& model, const BuildOptions& options) {
  if (!model.recipe) return std::nullopt;
  const Signature& signature = model.signature;
  if (HasState(&*model.recipe) && signature.batch.min != 1) {
    ThrowInvalid("a policy runs one sample at a time, but the batch is at least {}: build it with --batch 1",
                 signature.batch.min);
  }
  try {
    model.recipe = BindRecipe(*model.recipe, signature.inputs, signature.outputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kFailedCheck)
      throw Error(error.kind(), error.what() + HowToChangeAPreset(options.recipe));
    return Check{"recipe", CheckStatus::kFail, error.what()};
  }
  return std::nullopt;
}

BindResult Finish(BoundModel model, const std::filesystem::path& path, const BuildOptions& options) {
  return WithContext(path.string(), [&] {
    std::optional<Check> failure = InferShapes(model);
    if (!failure) failure = BindOwnRecipe(model, options);
    return BindResult{std::move(model), failure};
  });
}

}  // namespace

BindResult BindModel(const std::filesystem::path& path, const BuildOptions& options,
                     const std::string& shown) {
  BoundModel model = {.name = path.filename(), .files = ReadModelFiles(path)};
  model.hash = HashOfModel(model.files);
  ReadGraph(model, shown);
  model.recipe = RecipeFor(
      [&] {
        return RecipeFromMetadata(model.metadata, model.graph.Describe(model.graph.outputs),
                                  model.graph.Describe(model.graph.inputs));
      },
      options);
  try {
    model.signature = SettleInputs(model.graph, model.recipe_or_null(), options);
  } catch (const Error& error) {
    const OfflineDevice* device = FindOfflineDevice(options.backend);
    throw Error(error.kind(), Format("{}: {}{}", shown, std::string_view(error.what()),
                                     device != nullptr ? device->FurtherObjections(model.graph) : ""));
  }
  return Finish(std::move(model), shown, options);
}

BindResult BindEngine(ModelFiles files, const Manifest& manifest, const BuildOptions& options,
                      const std::string& shown) {
  if (!SizesOf(options).empty() || options.batch || !options.shapes.empty() || !options.dynamic ||
      (options.backend != "auto" && options.backend != manifest.backend)) {
    ThrowInvalid(
        "'{}' is an engine, whose shapes and back end are settled: to try others, verify the ONNX model",
        shown);
  }
  BoundModel model = {.name = manifest.model,
                      .files = std::move(files),
                      .hash = manifest.pipeline.model_hash,
                      .signature = manifest.pipeline.signature};
  ReadGraph(model, shown);
  const auto own = [&] {
    return manifest.recipe.empty() ? std::nullopt
                                   : std::optional(ParseRecipe(manifest.recipe, shown + ": its recipe"));
  };
  model.recipe = RecipeFor(own, options);
  return Finish(std::move(model), shown, options);
}

}  // namespace assay
