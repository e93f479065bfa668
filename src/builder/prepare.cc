#include "builder/prepare.h"

#include <set>

#include "assay/inspect.h"
#include "base/error.h"
#include "base/text.h"
#include "builder/input_shapes.h"
#include "engine/engine_file.h"
#include "engine/pipeline.h"

namespace assay {
namespace {

std::optional<Recipe> ChooseRecipe(const Model& model, const BuildOptions& options) {
  std::optional<Recipe> recipe;
  if (options.recipe.empty()) {
    recipe = RecipeFromMetadata(model.metadata);
  } else {
    recipe = LoadRecipe(options.recipe);
  }
  // The preset says how to decode. The model still knows its own classes, and the size that it was trained
  // at.
  if (const auto own = options.recipe == "yolo" ? RecipeFromMetadata(model.metadata) : std::nullopt) {
    recipe->labels = own->labels;
    if (const auto size = own->inputs.begin()->second.size) recipe->inputs.begin()->second.size = size;
  }
  if (!options.labels.empty()) {
    if (!recipe)
      ThrowInvalid("--labels needs a recipe, to say which output holds the classes: give --recipe");
    recipe->labels = ReadLabels(options.labels);
  }
  return recipe;
}

bool HasOpenBatch(const Graph& graph) {
  return std::ranges::any_of(graph.Describe(graph.inputs), [](const TensorInfo& input) {
    return input.shape.empty() || input.shape[0] == kOpen;
  });
}

// A failure is blamed on the size where it was we who chose one.
Graph FixOrExplain(const Subject& subject, const std::vector<TensorInfo>& declared) {
  try {
    return FixedAtBatch(subject.graph, subject.manifest, subject.solo);
  } catch (const Error& error) {
    for (size_t i = 0; i < declared.size(); ++i) {
      const TensorInfo& input = subject.manifest.info.inputs[i];
      std::vector<std::string> chosen;
      for (size_t axis = 1; axis < declared[i].shape.size(); ++axis) {
        if (declared[i].shape[axis] == kOpen) chosen.push_back(std::to_string(input.shape[axis]));
      }
      if (chosen.empty() || error.kind() != ErrorKind::kInvalid) continue;
      ThrowInvalid(
          "the graph cannot honour the size {} for input '{}': {}. An export can freeze the size that it was "
          "traced at, and many models need a multiple of 32",
          Join(chosen, "x"), input.name, error.what());
    }
    throw;
  }
}

// The batch is left open where the engine's is.
std::vector<TensorInfo> DescribeOutputs(const Subject& subject) {
  std::vector<TensorInfo> outputs = subject.fixed.Describe(subject.fixed.outputs);
  const std::vector<TensorInfo> declared = subject.graph.Describe(subject.graph.outputs);
  const Manifest& manifest = subject.manifest;
  const auto batched = std::ranges::find_if(
      manifest.info.inputs, [&](const TensorInfo& input) { return manifest.batched.contains(input.name); });
  for (size_t i = 0; i < outputs.size(); ++i) {
    Shape& shape = outputs[i].shape;
    // Behind an operator that ONNX does not define, the exporter's word is all that there is.
    if (!subject.fixed.values[subject.fixed.outputs[i]].shape) outputs[i] = declared[i];
    if (batched != manifest.info.inputs.end() && !shape.empty() && shape[0] == subject.solo)
      shape[0] = batched->shape[0];
  }
  return outputs;
}

}  // namespace

Subject PrepareSubject(const std::filesystem::path& model, const BuildOptions& options) {
  Subject subject = {.files = ReadModelFiles(model)};
  Model parsed = WithContext(model.string(), [&] { return ParseModel(subject.files); });
  subject.recipe = ChooseRecipe(parsed, options);
  subject.graph = std::move(parsed.graph);

  Manifest& manifest = subject.manifest;
  EngineInfo& info = manifest.info;
  info = {.format = kEngineFormat,
          .version = std::string(Version()),
          .model = model.filename(),
          .model_hash = HashOfModel(subject.files),
          .outputs = subject.graph.Describe(subject.graph.outputs)};
  for (const auto& [name, bytes] : subject.files.external) manifest.external_data.push_back(name);

  WithContext(model.string(), [&] {
    const std::vector<TensorInfo> declared = subject.graph.Describe(subject.graph.inputs);
    SettleInputs(subject.graph, subject.recipe_or_null(), options, manifest);
    subject.solo = HasOpenBatch(subject.graph) ? 1 : info.batch.opt;
    ApplyInputShapes(subject.graph, manifest);
    subject.fixed = FixOrExplain(subject, declared);
    info.outputs = DescribeOutputs(subject);
    if (!subject.recipe) return;
    subject.recipe = BindRecipe(*subject.recipe, info.inputs, info.outputs);
    info.task = subject.recipe->task;
    info.labels = subject.recipe->labels;
    info.recipe = FormatRecipe(*subject.recipe);
  });
  return subject;
}

std::optional<std::string> FindFrozenBatch(const Subject& subject) {
  const BatchProfile& profile = subject.manifest.info.batch;
  for (const int batch : std::set{profile.min, profile.opt, profile.max}) {
    try {
      if (batch != subject.solo) FixedAtBatch(subject.graph, subject.manifest, batch);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      return Format(
          "the export froze the batch, so the graph cannot take {}: {}. Export it with a dynamic batch, or "
          "build "
          "with --batch 1",
          Counted(batch, "sample"), error.what());
    }
  }
  return std::nullopt;
}

}  // namespace assay
